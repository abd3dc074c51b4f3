"""Write instruments' files, from the formats' descriptions and not from our readers."""

from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from helpers import encoded
from PIL import Image

NEW_BIN = "D20240506T070809_IFCB101"
OLD_BIN = "IFCB1_2010_032_101500"


def grey(random, count, height=12, width=16):
    return [random.integers(0, 256, (height + n % 3, width), np.uint8) for n in range(count)]


def write_bin(folder, pictures, name=NEW_BIN, seconds=1200, header=None, boxes=None):
    """None is a trigger with no image. Each trigger inhibits for 0.1 s.

    `boxes` gives each line's trigger, x and y.
    """
    folder.mkdir(parents=True, exist_ok=True)
    is_old = name.startswith("IFCB")
    content, lines = bytearray(b"\0" * is_old), []
    for n, picture in enumerate(pictures, start=1):
        height, width = (0, 0) if picture is None else picture.shape
        trigger, x, y = boxes[n - 1] if boxes else (n, 5, 7)
        time, place = seconds * n / len(pictures), [x, y, width, height, len(content)]
        if is_old:
            before = seconds * (n - 1) / len(pictures)
            lines.append([trigger, time, *[0.5] * 5, before + 0.1, time, *place, 0.5, ""])
        else:
            lines.append(
                [trigger, time, *[-0.001478791] * 11, *place, 0, 0, 0, 0, time, round(n / 10, 4)]
            )
        content += b"" if picture is None else picture.tobytes()
    stated = {"runTime": seconds, "inhibitTime": len(pictures) / 10} | (header or {})
    (folder / f"{name}.hdr").write_text("".join(f"{k}: {v}\t\n" for k, v in stated.items()))
    (folder / f"{name}.adc").write_text("".join(",".join(map(str, c)) + "\r\n" for c in lines))
    (folder / f"{name}.roi").write_bytes(content)
    return folder / f"{name}.adc"


def write_annotations(folder, labels, name=NEW_BIN):
    """`labels` has a name or None for each line. The automatic column says something else."""
    from scipy.io import savemat

    classes = ["unclassified", *sorted({*labels} - {None, "unclassified"}), "automatic"]
    rows = [
        [n, classes.index(label) + 1 if label else np.nan, len(classes)]
        for n, label in enumerate(labels, start=1)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    savemat(
        folder / f"{name}.mat", {"classlist": rows, "class2use_manual": np.array(classes, object)}
    )


def ecotaxa_files(rows, pictures, encoding="utf-8", types=True, table="ecotaxa_table.tsv"):
    rows = [
        {"img_file_name": f"images/{n}.png", "object_id": f"o{n}", "sample_id": "s"} | row
        for n, row in enumerate(rows)
    ]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *[["[t]"] * len(columns)] * types]
    lines += [[str(row.get(column, "")) for column in columns] for row in rows]
    files = {f"images/{n}.png": encoded(picture, "PNG") for n, picture in enumerate(pictures)}
    return files | {table: "".join("\t".join(line) + "\n" for line in lines).encode(encoding)}


def write_zip(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def write_flowcam(folder, pictures, per_collage=3, dilution=1, classes=None):
    """The run is named `run`, and imaged 0.25 ml. Its pictures are RGB, up to 40 pixels a side."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for start in range(0, len(pictures), per_collage):
        name = f"run_{start // per_collage + 1:06d}.tif"
        collage = np.zeros((45, 40 * per_collage, 3), np.uint8)
        for at, picture in enumerate(pictures[start : start + per_collage]):
            height, width = picture.shape[:2]
            collage[5 : 5 + height, 40 * at : 40 * at + width] = picture
            rows.append([start + at + 1, 900, 40 * at, 5, width, height, 0.5, name, "GUID"])
        Image.fromarray(collage).save(folder / name, compression="tiff_lzw")
    fields = "id src_x image_x image_y image_w image_h cal_const collage_file image_id"
    headings = (
        "Particle ID,Capture X,Image X,Image Y,Image Width,Image Height,Calibration Factor,"
        "Image File,Original Reference ID"
    )
    texts = {
        "run.lst": ["017", "num-fields|9", *(f"{f}|int32" for f in fields.split())]
        + ["|".join(map(str, row)) for row in rows],
        "export.csv": [headings, *(",".join(map(str, row)) for row in rows)],
        "run.ctx": ["[Fluid]", "FluidVolumeImaged_ml=0.0000", f"SampleDilution={dilution}"],
        "run_run_summary.txt": [
            "\tSample Volume Processed: 1.0000 ml",
            "\tFluid Volume Imaged: 0.2500 ml",
            f"\tParticle Count: {len(rows)}",
            "\tStart:  2024-04-08 11:10:51",
        ],
    }
    if classes:
        texts["run.cla"] = ["v3", "1", "mine", len(classes)]
        for name, members in classes.items():
            texts["run.cla"] += [name, "OR", 1, "C:\\a.flt", len(members), *members]
    Image.new("L", (9, 9)).save(folder / "cal_image_000001.tif")
    return write_files(
        folder, {n: "".join(f"{x}\r\n" for x in t).encode() for n, t in texts.items()}
    )


def pictures_of(sample):
    return {item.name: item.read() for item in sample.objects()}
