/* The adapter of a KEM with the NIST interface. Each output ends with the 32-bit return code.
 *
 *   operation   secret        pub          out
 *   keygen      random tape   -            pk, sk
 *   encaps      random tape   pk           ct, ss
 *   decaps      sk            ct           ss
 */
#include "ctlab_kem.h"
#include "operation.h"

static void put_code(uint8_t *out, int32_t code) {
    __builtin_memcpy(out, &code, sizeof code);
}

void ctlab_op_keygen(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    (void)pub;
    ctlab_load_tape(secret, KEM_TAPE_BYTES);
    put_code(out + KEM_PK_BYTES + KEM_SK_BYTES, KEM_KEYGEN(out, out + KEM_PK_BYTES));
}

void ctlab_op_encaps(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    ctlab_load_tape(secret, KEM_TAPE_BYTES);
    put_code(out + KEM_CT_BYTES + KEM_SS_BYTES, KEM_ENCAPS(out, out + KEM_CT_BYTES, pub));
}

void ctlab_op_decaps(uint8_t *out, const uint8_t *secret, const uint8_t *pub) {
    ctlab_load_tape(NULL, 0);
    put_code(out + KEM_SS_BYTES, KEM_DECAPS(out, pub, secret));
}
