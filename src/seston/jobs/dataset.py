"""`seston.dataset`: build a clean labelled set."""

from types import SimpleNamespace

from seston.jobs.dataset_check import check
from seston.jobs.dataset_merge import merge
from seston.jobs.dataset_split import split

dataset = SimpleNamespace(check=check, merge=merge, split=split)
