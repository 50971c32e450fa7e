"""Measure the shipped models on the public scans, and write the figures into their cards. It needs no PyTorch."""

from Training import (
    disc_figures,
    draft_figures,
    fitness_figures,
    fracture_figures,
    lesion_figures,
    outline_figures,
    stenosis_figures,
)

if __name__ == "__main__":
    cards = outline_figures, lesion_figures, disc_figures, stenosis_figures, fracture_figures
    for part in (*cards, fitness_figures, draft_figures):
        part.write_figures()
