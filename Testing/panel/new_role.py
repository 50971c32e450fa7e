"""Use the STIR role in every way, with a finding that reads it. It adds that finding, so it runs apart."""

import sys
from pathlib import Path

from SpineCADLib.core.roles import Weighting


def main(study, out):
    import pytest
    import SimpleITK as sitk

    from SpineCADLib import analyze, cli
    from SpineCADLib.core.result import Table
    from SpineCADLib.findings import catalogue
    from SpineCADLib.findings.declaration import Finding, Measure, Observation, Unit
    from SpineCADLib.io.cases import read_case
    from SpineCADLib.io.tables.cohorts import read_cohort
    from SpineCADLib.pipeline import analyze_inputs
    from SpineCADLib.report.result import read_result
    from Testing.host import application
    from Testing.host.user import User, load_volume

    def observe(context, body):
        stir, t2 = (context.spines.on(each) for each in (Weighting.STIR, Weighting.T2))
        own, other = (each.midline_image(body)[each.midline_mask(body)].mean() for each in (stir, t2))
        return Observation({"stir_to_t2": float(own / other)})

    def check(result):
        assert result.row("L4").stir_to_t2 == pytest.approx(3)

    measures = (Measure("stir_to_t2", "STIR / T2", Unit.RATIO),)
    catalogue.FINDINGS.append(Finding("oedema", "Oedema", Table.VERTEBRAE, measures, observe, needs=(Weighting.STIR,)))
    t2, stir = study / "t2.nrrd", out / "bright.nrrd"
    sitk.WriteImage(sitk.ReadImage(t2) * 3, stir)
    assert analyze(t2=t2).row("L4").stir_to_t2 is None
    check(analyze(t2=t2, stir=stir))
    assert cli.main(["analyze", f"--t2={t2}", f"--stir={stir}", f"--out={out}/command"]) == 0
    check(read_result(out / "command" / "result.json"))

    user = User(application.start())
    sys.excepthook = sys.__excepthook__
    check(user.analyze(t2=load_volume(t2), stir=load_volume(stir)).result)
    assert user.ui.optionsFold.layout().labelForField(user.ui.stirSelector).text == "Sagittal STIR"
    user.click("saveReview", choose_folder=out)
    user.close()
    (case,) = read_cohort(out / "reviewed" / "cohort.csv")
    assert dict(case.images)["stir"].name == "stir.nrrd"
    check(analyze_inputs(read_case(case)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
