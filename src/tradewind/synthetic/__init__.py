"""A made-up climate whose truth is known. Start from `tradewind.synthetic.world.World`.

The science is tested against this package, so the two share no code.
"""
