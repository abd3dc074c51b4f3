"""Rebuild the small general network that gives features when a run has no model of its own."""

import shutil

from shipping import halved

from seston.inference.card import WEIGHTS
from seston.inference.preprocess import Preprocessing
from seston.inference.shipped import GENERAL_MODEL
from seston.training.deploy import deploy
from seston.training.recipe import load_recipe

SIDE = 128
NOTICE = """MobileNetV3-large (Howard and others, 2019), trained on ImageNet-1k by Ross Wightman.
These are timm's weights `mobilenetv3_large_100.ra_in1k`, under the Apache License 2.0,
without their classifier and stored in half precision.
"""


shutil.rmtree(GENERAL_MODEL, ignore_errors=True)
GENERAL_MODEL.mkdir()
recipe = load_recipe("fast", overrides={"input_size": SIDE, "use_size": False})
network, classes = recipe.build(["unclassified"], {}), {"unclassified": 0}
card = deploy(network, recipe, Preprocessing(input_size=SIDE), classes, {}, GENERAL_MODEL).card
(GENERAL_MODEL / WEIGHTS).unlink()
card.model_copy(update={"graphs": [halved(GENERAL_MODEL, card.graphs[0])]}).write(GENERAL_MODEL)
(GENERAL_MODEL / "NOTICE").write_text(NOTICE)
