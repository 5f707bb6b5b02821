/* A frame is stuffed (COBS): a byte in front, and each zero, give the distance to the next zero. */
#include "simpleserial.h"

#include <stddef.h>

#include "board.h"

enum { REQUEST_HEADER = 4, REPLY_HEADER = 3 }; /* with the byte in front */

static uint8_t frame[REQUEST_HEADER + MOST_DATA + 2];

/* CRC-8 with the polynomial 0x4d, four bits at a time. */
static uint8_t crc(const uint8_t *bytes, size_t length) {
    static const uint8_t overflow[16] = {0x00, 0x4d, 0x9a, 0xd7, 0x79, 0x34, 0xe3, 0xae,
                                         0xf2, 0xbf, 0x68, 0x25, 0x8b, 0xc6, 0x11, 0x5c};
    uint8_t sum = 0;
    for (size_t i = 0; i < length; i++) {
        sum ^= bytes[i];
        sum = (uint8_t)(sum << 4) ^ overflow[sum >> 4];
        sum = (uint8_t)(sum << 4) ^ overflow[sum >> 4];
    }
    return sum;
}

/* The length of the frame, which is kept only as far as it fits. */
static size_t read_frame(void) {
    size_t length = 0;
    for (;;) {
        uint8_t byte = ctlab_board_receive();
        if (byte && length < sizeof frame) {
            frame[length++] = byte;
        } else if (!byte && length) {
            return length;
        }
    }
}

ctlab_status ctlab_receive(ctlab_request *request) {
    size_t length = read_frame(), zero = 0;
    while (zero < length) {
        size_t distance = frame[zero];
        frame[zero] = 0;
        zero += distance;
    }
    *request = (ctlab_request){frame[1], frame[2], frame[3], frame + REQUEST_HEADER};
    if (zero != length || length == sizeof frame ||
        length != REQUEST_HEADER + (size_t)request->length + 1) {
        return BAD_LENGTH;
    }
    return crc(frame + 1, length - 1) ? BAD_CRC : OK;
}

static void send(uint8_t command, const void *data, uint8_t length) {
    size_t end = REPLY_HEADER + (size_t)length + 1;
    frame[0] = 0;
    frame[1] = command;
    frame[2] = length;
    __builtin_memcpy(frame + REPLY_HEADER, data, length);
    frame[end - 1] = crc(frame + 1, end - 2);
    frame[end] = 0;
    for (size_t i = end, zero = end; i-- > 0;) {
        if (!frame[i]) {
            frame[i] = (uint8_t)(zero - i);
            zero = i;
        }
    }
    for (size_t i = 0; i <= end; i++) {
        ctlab_board_send(frame[i]);
    }
}

void ctlab_reply(const void *data, uint8_t length) {
    send('r', data, length);
}

void ctlab_acknowledge(ctlab_status status) {
    uint8_t code = (uint8_t)status;
    send('e', &code, 1);
}
