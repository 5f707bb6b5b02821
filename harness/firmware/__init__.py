"""Firmware that runs one operation of a subject on an STM32F303."""
