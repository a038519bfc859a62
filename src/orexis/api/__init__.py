"""The public functions, one in each module. Each command of the command line calls one."""
