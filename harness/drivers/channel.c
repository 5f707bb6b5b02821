#include "channel.h"

#include <unistd.h>

static int request_pipe, reply_pipe;

void ctlab_channel_open(int requests, int replies) {
    request_pipe = requests;
    reply_pipe = replies;
}

void ctlab_receive(void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = read(request_pipe, (char *)bytes + done, length - done);
        if (count <= 0) {
            _exit(0);
        }
        done += (size_t)count;
    }
}

void ctlab_send(const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(reply_pipe, (const char *)bytes + done, length - done);
        if (count <= 0) {
            _exit(0);
        }
        done += (size_t)count;
    }
}

void ctlab_send_header(uint32_t message, uint32_t value) {
    uint32_t header[2] = {message, value};
    ctlab_send(header, sizeof header);
}
