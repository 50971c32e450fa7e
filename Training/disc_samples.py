"""Labelled pictures of discs, and their augmentation."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from SpineCADLib.core.spine import Spine
from SpineCADLib.findings.disc_network import level_index, usual_depth
from SpineCADLib.findings.disc_slices import DiscSlice, disc_slices
from SpineCADLib.measure.disc_picture import ORIGIN, SHAPE, STEP_MM, cut_out, offsets_mm, standardise
from Training.datasets import disc_labels, fold, rows
from Training.disc_truth import truth
from Training.spines import outlined_spines

YES_OR_NO = ("herniation", "bulge", "spider_bulge", "box_bulge", "box_stenosis", "narrowing", "slip", "modic", "defect")
GRADED = ("pfirrmann", "sudirman_pfirrmann", "displacement")
TARGETS = (*YES_OR_NO, *GRADED)
_MARGIN = 12
_WIDE = (SHAPE[0] + 2 * _MARGIN, SHAPE[1] + 2 * _MARGIN)
_WIDE_ORIGIN = (ORIGIN[0] + _MARGIN, ORIGIN[1] + _MARGIN)
_WIDE_OFFSETS = offsets_mm(_WIDE, _WIDE_ORIGIN)
_OFFSETS = torch.from_numpy(offsets_mm(SHAPE, ORIGIN)).float()


@dataclass
class DiscSample:
    source: str
    case: str
    sequence: str
    level: str
    sideways_mm: float
    picture: NDArray[np.float32]
    """With a margin, so that it can be turned and shifted."""
    targets: dict[str, float]

    @property
    def fold(self) -> int:
        return fold(self.source, self.case)

    @property
    def level_index(self) -> int:
        return level_index(self.level)

    @property
    def contour_targets(self) -> tuple[float, float]:
        """For herniation, and for a bulge as its own source calls one."""
        return self.targets["herniation"], self.targets["bulge" if self.source == "sudirman" else "spider_bulge"]

    @property
    def centre(self) -> NDArray[np.float32]:
        return self.picture[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


def _targets(source: str, label: dict[str, str], sequence: str) -> dict[str, float]:
    targets: dict[str, float] = {}
    finding = label.get("finding", "unknown")
    if finding != "unknown":
        targets |= {"herniation": float(finding == "herniation"), "slip": float(label["slip"] == "1")}
        if source == "sudirman":
            targets["bulge"] = {"normal": 0, "mild_bulge": 0.6}.get(finding, 1)
        else:
            targets |= {"spider_bulge": float(finding != "normal"), "narrowing": float(label["narrowing"])}
            targets |= {"modic": float(truth("p_modic", label)), "defect": float(truth("p_endplate_defect", label))}
    if label.get("pfirrmann") and sequence == "t2":
        targets["sudirman_pfirrmann" if source == "sudirman" else "pfirrmann"] = float(label["pfirrmann"]) - 3
    return targets


def _box_targets(spine: Spine, where: DiscSlice, boxes: list[dict[str, str]]) -> dict[str, float]:
    row, column = (where.frame.origin - 4 * where.frame.back) / spine.grid.spacing[1:]
    kinds = {
        box["kind"]
        for box in boxes
        if abs(float(box["row"]) - row) < float(box["height"]) / 2 + 2
        and abs(float(box["column"]) - column) < float(box["width"]) / 2 + 14
    }
    return {"box_bulge": float("bulge" in kinds), "box_stenosis": float("stenosis" in kinds)} if kinds else {}


def disc_samples() -> list[DiscSample]:
    boxes: dict[str, list[dict[str, str]]] = {}
    for box in rows("sudirman", "boxes"):
        boxes.setdefault(box["case"], []).append(box)
    samples = []
    for (source, case, sequence), spine in outlined_spines().items():
        assert spine.series is not None
        for disc, slices in list(disc_slices(spine).items())[-5:]:
            for where in slices:
                targets = _targets(source, disc_labels(source).get(case, {}).get(disc, {}), sequence)
                if source == "sudirman":
                    targets |= _box_targets(spine, where, boxes.get(case, []))
                if where.displacement and sequence == "t2":
                    targets["displacement"] = where.displacement.value / 1.5 - 1
                if abs(where.sideways_mm) > 3 and targets.get("herniation"):
                    del targets["herniation"]  # it may lie on the other side
                image, spacing = spine.series.voxels[where.index], spine.grid.spacing[1:]
                picture = cut_out(image, spacing, where.frame, usual_depth(spine), _WIDE_OFFSETS)
                samples.append(DiscSample(source, case, sequence, disc, where.sideways_mm, picture, targets))
    return samples


def augment(pictures: Tensor, protrusion_mm: Tensor) -> Tensor:
    """Turn, shift and push (n, 1, row, column) wide pictures, and vary their contrast, sharpness and noise."""
    count = len(pictures)

    def normal(spread: float, *shape: int) -> Tensor:
        return torch.randn(count, *(shape or (1, 1, 1))) * spread

    def chance(share: float) -> Tensor:
        return (torch.rand(count, 1, 1, 1) < share).float()

    angle, zoom = normal(0.08, 1), (normal(0.07, 1) + normal(0.05, 2)).exp()
    turn = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], 1).view(-1, 2, 2) * zoom[:, :, None]
    turn[:, 0] *= 1 - 2 * chance(0.3).view(-1, 1)
    places = (_OFFSETS.view(1, -1, 2) @ turn).view(count, *SHAPE, 2) + normal(1.1, 1, 1, 2)
    reach = protrusion_mm.view(-1, 1, 1)
    centre = torch.stack([normal(1.2, 1, 1), 1.5 + reach], -1)
    radius = torch.stack([2.8 + 1.8 * torch.rand(count, 1, 1), 3 + 0.8 * reach], -1)
    places[..., 1] -= reach * (-0.5 * ((places - centre) / radius).square().sum(-1)).exp()
    grid = (places / STEP_MM + torch.tensor(_WIDE_ORIGIN)) / (torch.tensor(_WIDE) - 1) * 2 - 1
    images = functional.grid_sample(pictures, grid.flip(-1), padding_mode="border", align_corners=True)
    images = images * functional.interpolate(normal(0.13, 1, 2, 3), SHAPE, mode="bilinear", align_corners=True).exp()
    images = (images / images.amax((2, 3), keepdim=True).clamp(1e-6)).clamp(1e-4) ** normal(0.25).exp()
    images = images.minimum(1 - 0.45 * chance(0.2) * torch.rand(count, 1, 1, 1))
    blurred = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    images = torch.lerp(images, blurred, chance(0.6) * (1.5 * torch.rand(count, 1, 1, 1) - 0.5))
    images = images + torch.randn_like(images) * normal(0.03) * chance(0.6)
    return torch.from_numpy(standardise(images.numpy()))
