#ifndef CTLAB_COMMANDS_H
#define CTLAB_COMMANDS_H

/* Answers the host's requests until the next reset. */
_Noreturn void ctlab_serve(void);

#endif
