from graphmind_jax.commands.main import main

main()
