"""Writes a tiny, insecure KEM in each of the layouts that people publish."""

SOURCE = """#include <stdint.h>
#include <string.h>
{includes}

int {p}crypto_kem_keypair(uint8_t *pk, uint8_t *sk) {{
    randombytes(sk, 16);
    for (int i = 0; i < 32; i++) pk[i] = mix(sk[i % 16], i);
    memcpy(sk + 16, pk, 32);
    return 0;
}}

int {p}crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk) {{
    randombytes(ss, 16);
    for (int i = 0; i < 16; i++) ct[i] = ss[i] ^ pk[i];
    return 0;
}}

static volatile int sink;

int {p}crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {{
    if (sk[20] & 1) sink++; /* on the public part of the key */
    for (int i = 0; i < 16; i++) ss[i] = ct[i] ^ mix(sk[i], i);
    {extra}
    return 0;
}}
"""
EXTRA_LINE = 25
SIZES = {"PUBLICKEYBYTES": 32, "SECRETKEYBYTES": 48, "CIPHERTEXTBYTES": 16, "BYTES": 16}
PROTOTYPES = (
    "int {p}crypto_kem_keypair(unsigned char *pk, unsigned char *sk);\n"
    "int {p}crypto_kem_enc(unsigned char *ct, unsigned char *ss, const unsigned char *pk);\n"
    "int {p}crypto_kem_dec(unsigned char *ss, const unsigned char *ct, const unsigned char *sk);\n"
)
MIX_H = "unsigned char mix(unsigned char x, int i);\n"
MIX_C = "unsigned char mix(unsigned char x, int i) { return (unsigned char)(5 * x + i); }\n"


def write_kem(root, layout="pqclean", extra=""):
    """Returns the folder to name on the command line. `extra` is a line of decapsulation."""
    prefix = "PQCLEAN_TOY_CLEAN_" if layout == "pqclean" else ""
    api = "".join(f"#define {prefix}CRYPTO_{name} {size}\n" for name, size in SIZES.items())
    declared = api + PROTOTYPES.format(p=prefix)

    def kem(*headers):
        includes = "\n".join(f'#include "{header}.h"' for header in headers)
        return SOURCE.format(p=prefix, includes=includes, extra=extra)

    folder = "crypto_kem/toy/clean"
    files = {
        "pqclean": {
            f"{folder}/api.h": declared,
            f"{folder}/kem.c": kem("api", "mix", "randombytes"),
            "common/mix.h": MIX_H,
            "common/mix.c": MIX_C,
            "common/unused.c": "#error not part of this KEM\n",
            "common/randombytes.h": "#define randombytes PQCLEAN_randombytes\n"
            "int randombytes(uint8_t *, size_t);\n",
            "common/randombytes.c": "#error must be replaced\n",
        },
        "supercop": {
            f"{folder}/api.h": api,
            f"{folder}/kem.c": kem("crypto_kem", "mix", "randombytes"),
            f"{folder}/mix.h": MIX_H,
            f"{folder}/mix.c": MIX_C,
        },
        "nist": {
            f"{folder}/src/api.h": declared,
            f"{folder}/src/kem.c": kem("api", "mix", "rng"),
            f"{folder}/src/PQCgenKAT_kem.c": "int main(void) { return 0; }\n",
            f"{folder}/lib/mix.h": MIX_H,
            f"{folder}/lib/rng.h": "int randombytes(unsigned char *, unsigned long long);\n",
            f"{folder}/lib/rng.c": MIX_C
            + "int randombytes(unsigned char *x, unsigned long long n) { return x[0] = 0; }\n",
        },
    }[layout]
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root / folder
