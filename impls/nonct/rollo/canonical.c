#include "common/rollo/scheme.h"
#include "nonct/rollo/gauss.h"

void ctlab_canonicalise(gf support[ROLLO_R]) {
    ctlab_gauss_jordan(support, ROLLO_R);
}
