"""What a recipe may say for each target, the preferred choice first. `--help` reads this, so it imports nothing."""

SETS = {"herniation": ("shares", "signal"), "vcf": ("paper", "3d", "t2", "context", "ibsi")}
SEQUENCES = {"herniation": ("t2", "t1"), "vcf": ("t1", "t2")}
NORMALISATIONS = {"herniation": ("roi",), "vcf": ("stretch", "disc")}
ROI_RULES = {"herniation": ("canal", "disc", "bodies"), "vcf": ("body",)}
