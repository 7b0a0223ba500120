"""Placing and aligning photos by what they show.

A *frame* is a photo's grey, reduced for matching. A *tie* is one spot on two frames, a *link* holds the ties of a
pair, and a *block* is a set of photos that links join. A *body* is one photo, or tiles that move as one.
"""
