/* Scale by the inverse root of a secret norm, in double precision. */
#include <emmintrin.h>
#include <stdint.h>
#include <string.h>

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    double x, y;
    memcpy(&x, secret, 8);
    memcpy(&y, pub, 8);
    for (int i = 0; i < 8; i++) {
        __m128d v = _mm_set_sd(x);
        y = (y + 3.0) / _mm_cvtsd_f64(_mm_sqrt_sd(v, v));
    }
    memcpy(out, &y, 8);
}
