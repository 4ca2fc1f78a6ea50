#include "core/cpu/fusion/tile_arithmetic.h"

#include "core/cpu/array/blocks.h"
#include "core/cpu/simd.h"

namespace linalg::cpu {
namespace {

// `nest` has rows of at least a vector, along which only a shared operand stands still.
template <class T, bool kSharesX, bool kSharesY, class Function>
void Apply(const LoopNest& nest, const T* x, const T* y, T* out, Function function) {
  const VectorTag<T> tag;
  const LoopNest::Strides down = nest.axes[1].strides;
  ForEachRectangle(nest, {0, nest.count}, [&](const LoopNest::Strides& at, int64_t rows, int64_t length) {
    for (int64_t row = 0; row < rows; ++row, out += length) {
      const T* const left = x + at[0] + row * down[0];
      const T* const right = y + at[1] + row * down[1];
      const Vector<T> shared = hn::Set(tag, kSharesX ? *left : *right);
      const auto compute = [&](int64_t i) {
        hn::StoreU(
            function(kSharesX ? shared : hn::LoadU(tag, left + i), kSharesY ? shared : hn::LoadU(tag, right + i)), tag,
            out + i);
      };
      for (int64_t i = 0; i + kLanes<T> < length; i += kLanes<T>) compute(i);
      compute(length - kLanes<T>);  // It may overlap the one before.
    }
  });
}

template <class T, class Function>
TileStep StepOf(const TileArray& x, const TileArray& y, const TileArray& result, Function function) {
  const auto strided = [](const View& view) { return StridedArray{nullptr, view.dtype, view.shape, view.strides}; };
  const LoopNest nest(std::array{strided(x.view), strided(y.view)});
  const auto apply = x.view.strides.back() == 0   ? Apply<T, true, false, Function>
                     : y.view.strides.back() == 0 ? Apply<T, false, true, Function>
                                                  : Apply<T, false, false, Function>;
  return [=](const Tile& tile) {
    apply(nest, reinterpret_cast<const T*>(x.In(tile)), reinterpret_cast<const T*>(y.In(tile)),
          reinterpret_cast<T*>(result.In(tile)), function);
    return absl::OkStatus();
  };
}

template <class T>
TileStep StepFor(std::string_view function, const TileArray& x, const TileArray& y, const TileArray& result) {
  using V = Vector<T>;
  if (function == "plus") return StepOf<T>(x, y, result, [](V a, V b) { return hn::Add(a, b); });
  if (function == "subtract") return StepOf<T>(x, y, result, [](V a, V b) { return hn::Sub(a, b); });
  if (function == "multiply") return StepOf<T>(x, y, result, [](V a, V b) { return hn::Mul(a, b); });
  if (function == "divide") return StepOf<T>(x, y, result, [](V a, V b) { return hn::Div(a, b); });
  return nullptr;
}

}  // namespace

TileStep ArithmeticStep(std::string_view function, const std::vector<TileArray>& operands, const TileArray& result) {
  if (operands.size() != 2 || operands[0].view.strides.back() + operands[1].view.strides.back() == 0) return nullptr;
  if (result.view.dtype == DType::kFloat32) return StepFor<float>(function, operands[0], operands[1], result);
  return result.view.dtype == DType::kFloat64 ? StepFor<double>(function, operands[0], operands[1], result) : nullptr;
}

}  // namespace linalg::cpu
