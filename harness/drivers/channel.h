/* The driver's two pipes to the harness. The subject keeps the standard streams to itself. */
#ifndef CTLAB_CHANNEL_H
#define CTLAB_CHANNEL_H

#include <stddef.h>
#include <stdint.h>

/* The first word of each message to the harness. */
enum { MESSAGE_DONE, MESSAGE_NEED_RANDOM };

void ctlab_channel_open(int requests, int replies);

/* Both end the process once the harness has closed its side. */
void ctlab_receive(void *bytes, size_t length);
void ctlab_send(const void *bytes, size_t length);

void ctlab_send_header(uint32_t message, uint32_t value);

#endif
