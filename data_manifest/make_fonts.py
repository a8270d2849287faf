"""Make the figures' fonts from matplotlib's DejaVu Sans: python data_manifest/make_fonts.py

Each PDF embeds a part of its font, and taking that part from the whole of DejaVu Sans is half the cost of a
figure. These copies have only Latin letters and common signs; all else comes from the whole font.
"""

import shutil
from pathlib import Path

import matplotlib
from fontTools import subset
from fontTools.ttLib import TTFont

FAMILY = "DejaVu Sans Latin"
LETTERS = "".join(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x100)])) + "–—’“”…−≤≥∞↑↓←→"
_FAMILY_RECORDS = (1, 16)

if __name__ == "__main__":
    source = Path(matplotlib.get_data_path(), "fonts", "ttf")
    target = Path(__file__).parents[1] / "armsclf" / "report" / "fonts"
    target.mkdir(exist_ok=True)
    shutil.copyfile(source / "LICENSE_DEJAVU", target / "LICENSE")
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        options = subset.Options(notdef_outline=True, hinting=False)
        options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
        font, subsetter = TTFont(source / name, recalcTimestamp=False), subset.Subsetter(options)
        subsetter.populate(text=LETTERS)
        subsetter.subset(font)
        for record in font["name"].names:
            if record.nameID in _FAMILY_RECORDS:
                record.string = FAMILY
        font.save(target / name)
