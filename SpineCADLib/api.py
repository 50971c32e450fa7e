"""SpineCAD from Python."""

from collections.abc import Sequence
from pathlib import Path

from SpineCADLib.core.findings import Findings
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.pipeline import analyze_inputs

File = str | Path


def analyze(
    path: File | None = None,
    *,
    t1: File | None = None,
    t2: File | None = None,
    segmentation: File | None = None,
    landmarks: File | Sequence[File] = (),
    models: File | Sequence[File] = (),
    series: str | Sequence[str] = (),
    scheme: str | None = None,
    lowest_level: str | None = None,
    pixel_size: float | None = None,
    case: str | None = None,
    out: File | None = None,
) -> Findings:
    """Analyse one study. The arguments are the options of `spinecad analyze`; nothing is written without `out`.

    Raises `InputError`, with a message for the user, when the input can't be read or doesn't show a lumbar spine.
    """
    model_files = [models] if isinstance(models, File) else list(models)
    loaded = [load_model(model) for model in model_files]
    files = case_from_options(
        path,
        t1=t1,
        t2=t2,
        segmentation=segmentation,
        landmarks=landmarks,
        series=series,
        scheme=scheme,
        lowest_level=lowest_level,
        pixel_size=pixel_size,
        name=case,
    )
    findings = analyze_inputs(read_case(files), loaded)
    if out is not None:
        from SpineCADLib.report.outputs import write_outputs

        write_outputs(findings, Path(out), files, map(str, model_files))
    return findings
