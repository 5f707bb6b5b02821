/* Runs the steps of one block on the current state. */
#ifndef CTLAB_STEPS_H
#define CTLAB_STEPS_H

#include "observer.h"

/* Returns whether the state goes on. */
bool run_block(machine *m, step *s);

#endif
