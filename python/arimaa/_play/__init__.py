"""Games that teach: self-play, leagues, and the `Network` that learns from them."""
