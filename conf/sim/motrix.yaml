# MotrixSim on the CPU.
threads: 0  # every core
