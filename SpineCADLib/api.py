"""SpineCAD from Python."""

from collections.abc import Sequence
from pathlib import Path

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.result import Analysis
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.pipeline import analyze_inputs
from SpineCADLib.report.dicom.sources import require_dicom, sources_of

File = str | Path


def analyze(
    path: File | None = None,
    *,
    segmentation: File | None = None,
    landmarks: File | Sequence[File] = (),
    models: File | Sequence[File] = (),
    series: str | Sequence[str] = (),
    scheme: str | None = None,
    lowest_level: str | None = None,
    pixel_size: float | None = None,
    case: str | None = None,
    out: File | None = None,
    dicom: bool = False,
    **images: File | Sequence[File] | None,
) -> Analysis:
    """Analyse one study. The arguments are the options of `spinecad analyze`; nothing is written without `out`.

    `images` are the series by their role, such as `t1=` and `t2=`.

    Raises `InputError`, with a message for the user, when the input can't be read or doesn't show a lumbar spine.
    """
    if dicom and out is None:
        raise InputError("dicom=True writes files, so it needs a folder as out=.")
    model_files = [models] if isinstance(models, File) else list(models)
    loaded = [load_model(model) for model in model_files]
    files = case_from_options(
        path,
        segmentation=segmentation,
        landmarks=landmarks,
        series=series,
        scheme=scheme,
        lowest_level=lowest_level,
        pixel_size=pixel_size,
        name=case,
        **images,
    )
    inputs = read_case(files)
    if dicom:
        require_dicom(inputs.exam)
    findings = analyze_inputs(inputs, loaded)
    if out is not None:
        from SpineCADLib.report.outputs import write_outputs

        write_outputs(
            findings, Path(out), files, map(str, model_files), sources_of(findings.spines.exam) if dicom else None
        )
    return findings
