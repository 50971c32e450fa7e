"""Train the network that outlines the sac on axial T2. With no outlines to be had, canals are painted on real T1."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from SpineCADLib.localize.axial import AxialSlice
from SpineCADLib.localize.sac import BOX_MM, NAME, STEP_MM
from SpineCADLib.measure.disc_picture import standardise
from Training.axial_batches import BATCH, between, descend, offsets, sampled, stored_pictures
from Training.export import export
from Training.unet import Residual, convolution

STEPS, SEEN, STORED = 1300, 64, 121


class SacNet(nn.Module):
    """Gives (slice, row, column): the log odds of lying in the sac."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = convolution(1, 16, 2, 6)
        self.middle = nn.Sequential(convolution(16, 24, 2), Residual(24))
        self.coarse = nn.Sequential(convolution(24, 32, 2), Residual(32), Residual(32), nn.Conv2d(32, 24, 1))
        self.up = nn.Sequential(Residual(24), nn.Conv2d(24, 16, 1), nn.Upsample(scale_factor=2))
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, image: Tensor) -> Tensor:
        fine = self.fine(image)
        middle = self.middle(fine)
        return self.head(fine + self.up(middle + functional.interpolate(self.coarse(middle), scale_factor=2)))[:, 0]


def _texture(cells: int) -> Tensor:
    return functional.interpolate(torch.randn(BATCH, 1, cells, cells), SEEN, mode="bilinear")[:, 0] * 1.5


def _sometimes(share: float) -> Tensor:
    return between(0, 1) < share


def _paint(picture: Tensor, inside_mm: Tensor, signal: Tensor, opacity: Tensor | float = 1.0) -> Tensor:
    return picture + (signal - picture) * (inside_mm / between(0.5, 1.3) + 0.5).clamp(0, 1) * opacity


def painted(stored: Tensor) -> tuple[Tensor, Tensor]:
    """Pictures of canals, and the share of each pixel that is sac."""
    down, across = offsets(SEEN, STEP_MM)
    angle, down, across = between(-0.25, 0.25), down + BOX_MM[:, 0].mean() + between(-4, 4), across + between(-4, 4)
    back, left = down * angle.cos() - across * angle.sin(), down * angle.sin() + across * angle.cos()
    fat, dark, fluid = between(0.45, 1.1), between(0.02, 0.2), between(0.5, 1.1)
    picture = sampled(stored[torch.randint(len(stored), (BATCH,))], back, left, STEP_MM).clamp(0, 1.1)
    picture = torch.where(_sometimes(0.08), between(0, 0.6), picture ** between(1, 2.2) * fat)

    half_depth = between(2, 9)
    half_width = (half_depth * between(0.75, 1.4) + between(0, 4.5)).clamp(max=12.5)
    front = between(-0.5, 1) + _sometimes(0.3) * between(0, 4)
    behind, aside = back - front - half_depth + 0.3 * _texture(5), left + 0.3 * _texture(5)
    taper = (1 - between(-0.1, 0.6) * behind / half_depth).clamp(0.3, 1.4)  # from an oval to a triangle
    reach = torch.hypot(behind / half_depth, aside / half_width / taper)
    sac = (1 - reach) * torch.hypot(behind, aside) / reach.clamp(1e-3)
    lump = between(2.5, 8) - torch.hypot(back - front + between(1, 5), 0.8 * (left - between(-8, 8)))
    lump = torch.where(_sometimes(0.25) & (half_depth > 4), lump, -9)
    sac = torch.minimum(sac, -lump)

    rear = behind - half_depth
    flava = torch.minimum(sac + between(3, 7), behind + between(-2, 2))
    picture = _paint(picture, flava, dark * (1 + 0.2 * _texture(16)), _sometimes(0.7))
    rim = sac + between(0.5, 3.5) + _texture(5) - behind.clamp(min=0) * between(0, 0.8)
    wings = between(1, 4) + 0.6 * _texture(7) - (back - between(1, 4) + 0.1 * aside.abs()).abs()
    # Unless fat lies between them, the sac rests on the disc, and may follow a hollow in it.
    disc = front - between(0, 0.025) * aside**2 + between(0, 2) - back
    disc = torch.where(front > 1.2, -back, disc)
    sac = torch.minimum(sac, -disc)
    pad = torch.minimum((between(2, 10) - rear) * between(0.35, 0.9) - aside.abs(), behind)
    for inside, share in ((rim, 0.45), (wings, 0.5), (pad, 0.7)):
        picture = _paint(picture, inside, fat * (1 + 0.1 * _texture(20)), _sometimes(share))
    for side in (-1, 1):  # roots that have left the sac, in their sleeves
        sleeve = between(1.2, 2.6) - torch.hypot(back - between(1, 5), side * left - half_width - between(1.5, 4))
        present = _sometimes(0.4)
        picture = _paint(_paint(picture, sleeve + 0.5, dark, present), sleeve, fluid * between(0.3, 1), present)
    picture = _paint(picture, torch.maximum(lump, disc), between(0.03, 0.4) * (1 + 0.1 * _texture(8)))
    # Chemical shift thickens the dura's dark line on one side, and hides it on the other.
    shift = (behind * between(-0.5, 0.5) + aside * between(-0.5, 0.5)) / half_width + 0.15 * _texture(8)
    picture = _paint(picture, sac + between(0.4, 1.1), dark, (between(0.45, 1) + shift).clamp(0.15, 1))

    crowding = between(-2.2, -0.5) + behind / half_depth * between(0, 3.5) + 20 / (half_depth * half_width)
    roots = ((_texture(int(torch.randint(22, 40, ()))) + crowding) * 1.2 + 0.3).clamp(0, 1)
    roots = roots * (1 - between(0, 0.8) * (1.2 - sac).clamp(0, 1))
    cord = (between(2, 4.5) - torch.hypot(behind - between(-1, 2), 0.85 * aside)).clamp(0, 1) * _sometimes(0.1)
    contents = fluid * (1 + 0.04 * _texture(6)) * (1 - between(0.35, 0.8) * torch.maximum(roots, cord))
    picture = _paint(picture, sac, contents) * (back * between(-0.005, 0.02)).exp()
    blurred = functional.avg_pool2d(picture, 3, 1, 1, count_include_pad=False)
    picture = torch.lerp(picture, blurred, between(0.1, 1))
    picture = (picture + between(0.07, 0.25) ** 2 * torch.randn_like(picture)).abs() ** between(0.8, 1.4)
    return torch.from_numpy(standardise(picture.numpy()))[:, None], (sac / STEP_MM + 0.5).clamp(0, 1)


def train_sac(slices: list[AxialSlice]) -> None:
    torch.manual_seed(0)
    stored, network = stored_pictures(slices, STORED, STEP_MM), SacNet()

    def loss() -> Tensor:
        images, wanted = painted(stored)
        return functional.binary_cross_entropy_with_logits(network(images), wanted)

    descend(network, loss, STEPS, rate=0.015, decay=0.05)
    export(network, NAME, torch.zeros(1, 1, SEEN, SEEN), {0: "slices"})
