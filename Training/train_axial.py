"""Train the three networks that read axial slices. Each uses the one before it."""

from SpineCADLib.findings.disc_network import level_index
from SpineCADLib.findings.stenosis_model import LEARNT_DISCS
from SpineCADLib.localize.axial import recognised, slices_through
from Training.axial_cases import axial_cases
from Training.axial_finder import train_finder
from Training.axial_grader import train_grader
from Training.axial_sac import train_sac

if __name__ == "__main__":
    placed = [
        each
        for case in axial_cases()
        for disc in case.spine.discs
        for series in case.exam.axial
        for each in slices_through(case.spine, disc, series)
        if case.fold and level_index(disc) < LEARNT_DISCS
    ]
    train_finder(placed)
    train_sac([each for each in map(recognised, placed) if each.is_recognised])
    train_grader(axial_cases())
