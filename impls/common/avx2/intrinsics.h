/* The intrinsics up to AVX2, AES-NI and PCLMULQDQ. <immintrin.h> also declares all of AVX-512, and
 * parsing that would be most of the time that a build takes. The two AVX headers insist on its
 * include guard: GCC's name for it comes first, then Clang's. */
#ifndef CTLAB_INTRINSICS_H
#define CTLAB_INTRINSICS_H

#include <smmintrin.h>
#include <wmmintrin.h>

#if !defined _IMMINTRIN_H_INCLUDED && !defined __IMMINTRIN_H
// NOLINTBEGIN(*-reserved-identifier)
#define _IMMINTRIN_H_INCLUDED
#define __IMMINTRIN_H
// NOLINTEND(*-reserved-identifier)
#include <avxintrin.h>

#include <avx2intrin.h>
#undef _IMMINTRIN_H_INCLUDED
#undef __IMMINTRIN_H
#endif

#endif
