"""Thumb instructions to test. `?` is where an IT block's condition goes; d, e, n and m are distinct
registers; r6 points into a buffer."""

import random

_ALU = ["add", "adc", "sub", "sbc", "rsb", "and", "orr", "orn", "eor", "bic"]
_OPERANDS = ["{m}", "#5", "#0xff000000", "{m}, lsl #3", "{m}, asr #32", "{m}, ror #9", "{m}, rrx"]
_SHIFTS = ["lsl", "lsr", "asr", "ror"]


def _each(names, operands):
    return [f"{name}? {operands}" for name in names.split()]


INTEGER = [
    *(f"{op}{s}? {{d}}, {{n}}, {x}" for op in _ALU for s in ("", "s") for x in _OPERANDS),
    *(f"{op}{s}? {{d}}, {{d}}, {{m}}" for op in (*_ALU, *_SHIFTS) for s in ("", "s")),
    *(f"{op}{s}? {{d}}, {{n}}, {x}" for op in _SHIFTS for s in ("", "s") for x in ("#1", "#31")),
    *(f"{op}? {{n}}, {x}" for op in ("cmp", "cmn", "tst", "teq") for x in _OPERANDS),
    *_each("mov movs mvn mvns neg negs clz rbit rev rev16 revsh rrx rrxs", "{d}, {m}"),
    *_each("uxtb uxth sxtb sxth uxtb16 sxtb16", "{d}, {m}"),
    *_each("uxtb sxth", "{d}, {m}, ror #8"),
    *_each("movw movt", "{d}, #0x1234"),
    *_each("addw subw", "{d}, {n}, #0x923"),
    *_each("ubfx sbfx bfi", "{d}, {n}, #3, #11"),
    *_each("mul udiv sdiv", "{d}, {n}, {m}"),
    *_each("mla mls", "{d}, {n}, {m}, {e}"),
    *_each("umull smull umlal smlal umaal", "{d}, {e}, {n}, {m}"),
    *_each("ssat usat", "{d}, #9, {n}"),
    *_each("ssat usat", "{d}, #16, {n}, asr #4"),
    "bfc? {d}, #5, #9",
    "sbc? {d}, {n}, {n}",
    "sbcs? {d}, {d}, {d}",
    "muls {d}, {n}, {d}",
    "nop?",
    "dmb",
]

DSP = [
    *_each("smulbb smulbt smultb smultt smulwb smulwt smmul smmulr", "{d}, {n}, {m}"),
    *_each("smuad smuadx smusd smusdx qadd qsub qdadd qdsub usad8 sel", "{d}, {n}, {m}"),
    *_each("uxtab uxtah sxtab sxtah uxtab16 sxtab16", "{d}, {n}, {m}"),
    *_each("smlabb smlabt smlatb smlatt smlawb smlawt smmla smmls", "{d}, {n}, {m}, {e}"),
    *_each("smlad smladx smlsd smlsdx usada8", "{d}, {n}, {m}, {e}"),
    *_each("smlalbb smlalbt smlaltb smlaltt smlald smlsld", "{d}, {e}, {n}, {m}"),
    *(
        f"{kind}{op}? {{d}}, {{n}}, {{m}}"
        for kind in ("s", "u", "q", "uq", "sh", "uh")
        for op in ("add8", "sub8", "add16", "sub16", "asx", "sax")
    ),
    *(f"{op} {{e}}, {{n}}, {{m}}; sel {{d}}, {{n}}, {{m}}" for op in ("uadd8", "usub16", "ssub8")),
    *_each("ssat16 usat16", "{d}, #9, {n}"),
    "pkhbt? {d}, {n}, {m}, lsl #16",
    "pkhtb? {d}, {n}, {m}, asr #16",
]

MEMORY = [
    *_each("ldr ldrb ldrh ldrsb ldrsh str strb strh", "{d}, [r6, #4]"),
    *_each("ldr ldrsh str strb", "{d}, [r6, #-3]"),
    *_each("ldr ldrsb str strh", "{d}, [r6], #4"),
    *_each("ldr ldrh str strb", "{d}, [r6, #-4]!"),
    *_each("ldrd strd", "{d}, {e}, [r6, #8]"),
    *_each("ldm stm ldmdb stmdb", "r6!, {{r1, r3}}"),
    "ldr? {d}, =0x12345679",
    "push {{r0, r2}}; pop {{r1, r4}}",
    "pld? [r6]",
]

_TO_FLOATS = "vmov s0, {n}; vmov s1, {m}; vcvt.f32.s32 s0, s0; vcvt.f32.u32 s1, s1"
FLOAT = [
    f"{_TO_FLOATS}; {text}; vmov {{d}}, s0"
    for text in (
        *(f"{op}.f32 s0, s0, s1" for op in ("vadd", "vsub", "vmul", "vnmul", "vmla")),
        *(f"{op}.f32 s0, s0" for op in ("vneg", "vabs")),
        "vmov.f32 s1, #3.0; vdiv.f32 s0, s0, s1",
        "vcvt.s32.f32 s0, s0",
        "vcvt.u32.f32 s0, s0",
        "vcmp.f32 s0, s1; vmrs APSR_nzcv, fpscr",
        "vpush {{s0, s1}}; vpop {{s1, s2}}; vmov s0, s2",
    )
]

CONDITIONS = ["eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"]


def instance(template, rng: random.Random, condition=""):
    registers = dict(zip("denm", rng.sample([f"r{n}" for n in range(6)], 4), strict=True))
    return template.replace("?", condition).format(**registers)


def it_block(templates, rng: random.Random):
    first = rng.randrange(len(CONDITIONS))
    opposite = [False, *(rng.random() < 0.5 for _ in templates[1:])]
    head = f"it{''.join('te'[each] for each in opposite[1:])} {CONDITIONS[first]}"
    pairs = zip(templates, opposite, strict=True)
    return "; ".join([head, *(instance(t, rng, CONDITIONS[first ^ each]) for t, each in pairs)])
