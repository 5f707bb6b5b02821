/* This folder ends the include path of users' code, so it must hold nothing else. */
#include "../../../impls/common/ctlab.h"
