"""Time the reports on made-up results, and give their sizes.

    python -m benchmarks.report_speed

Figures are saved as in a real run. The libraries are loaded first, and their time is printed apart.
"""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from armsclf import report
from armsclf.imaging import load_template
from armsclf.settings.imaging import ImagingSettings
from tests.report.contents import analysis, prediction, quality

PICTURE_BYTES = 200_000  # the size of a real scan's picture


def main():
    start = time.process_time()
    import nilearn.plotting  # noqa: F401

    print(f"Loading matplotlib and nilearn: {time.process_time() - start:.1f} CPU s")
    template = load_template(ImagingSettings()).t1

    def of_maps(n_classes, n):
        return replace(analysis(tuple("ABCDEF"[:n_classes]), n, "maps"), background=template)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scans = quality(folder, 1000)
        for path in scans["picture"].dropna():
            path.write_bytes(os.urandom(PICTURE_BYTES))
        cases = [
            ("Analysis: 2 classes, 300 maps", report.analysis_page, of_maps(2, 300)),
            ("Analysis: 3 classes, 70 maps", report.analysis_page, of_maps(3, 70)),
            ("Analysis: 6 classes, 2,000 maps", report.analysis_page, of_maps(6, 2000)),
            ("Validation: 3 classes, 60 people", report.prediction_page, prediction([0, 1, 2] * 20)),
            ("Quality: 1,000 scans", report.study_page, report.StudyContent("scans", quality=scans)),
        ]
        for title, make_page, content in cases:
            start = time.process_time()
            page = make_page(content, folder)
            print(f"{title}: {time.process_time() - start:.1f} CPU s, {len(page.encode()) / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
