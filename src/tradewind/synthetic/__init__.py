"""A synthetic climate with known properties. Start from `tradewind.synthetic.world.World`.

The science is tested against this package, so the two share no code.
"""
