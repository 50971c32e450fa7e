"""Lengths, angles and signal, each with the lines or region that show it."""
