/* The STM32F303 of a ChipWhisperer: the scope's clock, a serial port and a trigger pin. */
#ifndef CTLAB_BOARD_H
#define CTLAB_BOARD_H

#include <stdint.h>

/* Plain numbers, because trigger.h puts them in assembly. */
#define TRIGGER_PIN 0x1000      /* PA12 */
#define TRIGGER_RISE 0x48000018 /* GPIOA's BSRR */
#define TRIGGER_FALL 0x48000028 /* and its BRR */

void ctlab_board_start(void);
uint8_t ctlab_board_receive(void);
void ctlab_board_send(uint8_t byte);

#endif
