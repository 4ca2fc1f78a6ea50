// The threads that share one item. All of them make every call of an algorithm together.
//
// A team deals the columns to its lines, and a column's rows to the lanes of that line. Each loop calls f(index):
//
//   ForSteps(begin, end, f), ForStepsDown()   every thread takes every index, in order or in reverse
//   ForColumns(begin, end, f)                 the columns of this thread's line
//   ForRows(begin, end, f)                    the rows of this thread's lane
//   ForEach(begin, end, f)                    each index goes to one thread
//   Sum(x), Largest(x)                        over the lanes of a line, all of which get the answer
//   Sync()                                    lets all threads see what the others have written
//   leads_line()                              whether this is the first lane of its line
#pragma once

#include "core/algorithms/number.h"

#ifdef __CUDACC__
#define LINALG_UNROLL _Pragma("unroll")
#else
#define LINALG_UNROLL
#endif

namespace linalg::algorithms {

// One thread. With kUnrolled, sizes are constants, so that a GPU can keep an item in registers.
template <bool kUnrolled = false>
struct Alone {
  template <class F>
  static LINALG_INLINE void ForSteps(int begin, int end, const F& f) {
    if constexpr (kUnrolled) {  // NOLINT(bugprone-branch-clone): nvcc sees a difference.
      LINALG_UNROLL
      for (int i = begin; i < end; ++i) f(i);
    } else {
      for (int i = begin; i < end; ++i) f(i);
    }
  }
  template <class F>
  static LINALG_INLINE void ForStepsDown(int begin, int end, const F& f) {
    ForSteps(begin, end, [&](int i) { f(begin + end - 1 - i); });
  }
  template <class F>
  static LINALG_INLINE void ForColumns(int begin, int end, const F& f) {
    ForSteps(begin, end, f);
  }
  template <class F>
  static LINALG_INLINE void ForRows(int begin, int end, const F& f) {
    ForSteps(begin, end, f);
  }
  template <class F>
  static LINALG_INLINE void ForEach(int begin, int end, const F& f) {
    ForSteps(begin, end, f);
  }

  template <class T>
  static LINALG_INLINE T Sum(T x) {
    return x;
  }
  template <class R>
  static LINALG_INLINE R Largest(R x) {
    return x;
  }
  static LINALG_INLINE void Sync() {}
  static LINALG_INLINE bool leads_line() { return true; }
};

}  // namespace linalg::algorithms
