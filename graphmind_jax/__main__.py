from graphmind_jax.cli.main import main

main()
