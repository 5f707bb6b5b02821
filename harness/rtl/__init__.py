"""Hardware subjects: simulated, written as Verilog, and run through outside tools."""
