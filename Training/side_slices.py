"""Slices far from the midline, labelled by following the network's outlines outwards. They are model-labelled."""

import numpy as np
from scipy import ndimage

from SpineCADLib.core.case import Case
from SpineCADLib.io.cases import read_case
from SpineCADLib.localize.spines import locate
from Training.datasets import data_folder
from Training.outline_labels import ANY, BACKGROUND, BODY, DISC, LabelledSlice
from Training.outline_samples import Sampler

STACKS = ("ak_t2", "ak_first_t1", "ak_t1_contrast", "scoliosis_t2")
_SAC_MM, _BODY_MM = 12, 30
"""Chosen so that no adult's sac, and no lumbar body, reaches further from the midline."""


def side_samplers() -> list[Sampler]:
    samplers = []
    for name in STACKS:
        spine = locate(read_case(Case(name, images=(("t2", data_folder() / "stacks" / f"{name}.nrrd"),)))).primary
        assert spine.series is not None
        outlines, (slice_mm, pixel_mm, _) = spine.outlines, spine.grid.spacing
        bodies, discs = (
            np.isin(outlines.labels, [outlines.names.index(each) + 1 for each in names])
            for names in (outlines.bodies, outlines.discs)
        )
        column = np.asarray((bodies | discs).any(axis=0))
        near = ndimage.distance_transform_edt(~column) * pixel_mm < 6
        rows = np.arange(len(column))
        middles = [np.nonzero(spine.midline_mask(body))[0].mean() for body in spine.bodies]
        midline = np.interp(rows, middles, [spine.slice_of(body) for body in spine.bodies])
        for index in range(spine.grid.shape[0]):
            sideways = np.abs(index - midline)[:, None] * slice_mm
            if np.median(sideways[column.any(axis=1)]) <= _SAC_MM:
                continue
            allowed = np.full(column.shape, BACKGROUND, np.uint8)
            # Where the outlines stop, a body may go on: their silence teaches nothing.
            allowed[(near & (sideways < _BODY_MM)) | (sideways <= _SAC_MM)] = ANY
            allowed[rows < middles[0]] = ANY
            allowed[bodies[index]], allowed[discs[index]] = BODY, DISC
            image = spine.series.image(index)
            sampler = Sampler(LabelledSlice("stacks", name, "", image, pixel_mm, allowed, np.zeros_like(allowed)))
            sampler.spine = np.argwhere(column)[::50]
            samplers.append(sampler)
    return samplers
