"""Measure the shipped models on the public scans, and write the figures into their cards. It needs no PyTorch."""

from Training import disc_figures, draft_figures, fitness_figures, fracture_figures, lesion_figures, outline_figures

if __name__ == "__main__":
    for part in (outline_figures, lesion_figures, disc_figures, fracture_figures, fitness_figures, draft_figures):
        part.write_figures()
