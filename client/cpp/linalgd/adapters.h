// How the caller's containers become arrays. Not for direct use. Eigen's types are recognized by their members, so
// that only programs that use Eigen need it.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "linalgd/array.h"

namespace Eigen {  // NOLINT(readability-identifier-naming)
struct half;       // NOLINT(readability-identifier-naming)
struct bfloat16;   // NOLINT(readability-identifier-naming)
struct Sparse;
}  // namespace Eigen

namespace linalgd::internal {

// Separate matrices or vectors that stand for one batch.
struct ItemList {
  struct Item {
    std::byte* data;
    int64_t row_stride;
    int64_t column_stride;
  };

  Dims shape;  // Items, rows, columns.
  std::vector<Item> items;
};

// What a vector becomes where an operation needs a matrix.
enum class Orientation { kNone, kColumn, kRow };

struct HostArray {
  linalg::View view;  // Of a list: its shape, give or take axes of size 1, dense in the layout of its first item.
  std::byte* data = nullptr;
  std::shared_ptr<const ItemList> list;
  Orientation orientation = Orientation::kNone;
  bool byte_swapped = false;          // Its numbers are not in this machine's byte order.
  std::shared_ptr<const void> owner;  // Of a temporary.
  absl::Status status;                // A mistake in the description, for the call to report.
};

HostArray DescribeMemory(DType dtype, const void* data, const Dims& shape, const Dims& strides, Layout layout);

class ListBuilder {
 public:
  explicit ListBuilder(HostArray if_empty) : first_(std::move(if_empty)) {}

  void Add(const HostArray& item);
  HostArray Finish() &&;

 private:
  HostArray first_;
  ItemList list_;
};

template <class T, class... Options>
concept OneOf = (std::same_as<std::remove_const_t<T>, Options> || ...);

template <class T>
concept Element = OneOf < T,
        float, double, std::complex<float>, std::complex<double>, Float16, Bfloat16, Eigen::half, Eigen::bfloat16,
bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t > ;

template <Element T>
constexpr DType DTypeOf() {
  if constexpr (OneOf<T, Eigen::half>) {
    return DType::kFloat16;
  } else if constexpr (OneOf<T, Eigen::bfloat16>) {
    return DType::kBfloat16;
  } else {
    return linalg::DTypeOf<std::remove_const_t<T>>();
  }
}

template <class T>
concept EigenExpression = requires(const T& expression) {
  typename T::PlainObject;
  expression.outerSize();
};

template <class T>
concept EigenSparse = EigenExpression<T> && std::same_as<typename T::StorageKind, Eigen::Sparse>;

template <class T>
concept DenseEigenExpression = EigenExpression<T> && !EigenSparse<T>;

// Calls `use` with the matrix itself if it is compressed, and otherwise with a copy that is.
template <EigenSparse T, class Use>
void WithCompressed(const T& matrix, Use use) {
  if constexpr (requires { matrix.isCompressed(); }) {
    if (matrix.isCompressed()) return use(matrix);
  }
  typename T::PlainObject copy(matrix);
  if constexpr (requires { copy.makeCompressed(); }) copy.makeCompressed();
  use(copy);
}

// Where a compressed matrix lies in its inner indices and values. A block starts late, and a vector has no offsets.
template <EigenSparse T>
linalg::Range StoredRange(const T& matrix) {
  const auto* offsets = matrix.outerIndexPtr();
  if (offsets == nullptr) return {0, matrix.nonZeros()};
  return {offsets[0], std::max(offsets[0], offsets[matrix.outerSize()])};
}

// A matrix, or a map, block or transpose of one.
template <class T>
concept EigenMemory = EigenExpression<T> && requires(const T& matrix) {
  matrix.rowStride();
};

template <class T>
concept EigenMatrix = EigenMemory<T> && std::same_as<T, typename T::PlainObject>;

// A std::vector, std::array or std::span.
template <class T>
concept Sequence = !EigenExpression<T> && requires(T & sequence) {
  typename T::value_type;
  sequence.data() + sequence.size();
};

template <class T>
concept FlatSequence = Sequence<T> && Element<typename T::value_type>;

template <Element T>
HostArray Describe(const Array<T>& array) {
  return DescribeMemory(DTypeOf<T>(), array.data, array.shape, array.strides, array.layout);
}

template <EigenMemory T>
HostArray Describe(const T& matrix) {
  constexpr DType kDType = DTypeOf<typename T::Scalar>();
  if constexpr (T::IsVectorAtCompileTime) {
    HostArray vector = DescribeMemory(kDType, matrix.data(), {matrix.size()}, {matrix.innerStride()}, {});
    vector.orientation = T::ColsAtCompileTime == 1 ? Orientation::kColumn : Orientation::kRow;
    return vector;
  } else {
    return DescribeMemory(kDType, matrix.data(), {matrix.rows(), matrix.cols()},
                          {matrix.rowStride(), matrix.colStride()}, {});
  }
}

template <FlatSequence T>
HostArray Describe(const T& elements) {
  return DescribeMemory(DTypeOf<typename T::value_type>(), elements.data(), {std::ssize(elements)}, {}, {});
}

// The type of the elements that an item of a list points to, with its constness.
template <class T>
T* ElementsOf(const Array<T>& item);
template <EigenMemory T>
auto ElementsOf(T& item) -> decltype(item.data());

template <class T>
concept List = Sequence<T> && requires(T& list) {
  ElementsOf(*list.data());
};

template <List T>
HostArray Describe(const T& items) {
  using Item = typename T::value_type;
  constexpr DType kDType = DTypeOf<std::remove_pointer_t<decltype(ElementsOf(std::declval<Item&>()))>>();
  HostArray if_empty = DescribeMemory(kDType, nullptr, {0, 0}, {}, {});
  if constexpr (EigenMatrix<Item>) if_empty = Describe(Item{});
  ListBuilder builder(std::move(if_empty));
  for (const Item& item : items) builder.Add(Describe(item));
  return std::move(builder).Finish();
}

template <class T>
concept Readable = requires(const T& value) {
  Describe(value);
};

template <class T>
concept PointsToMutable = !std::is_const_v<std::remove_pointer_t<T>>;

template <class T>
concept Writable = Readable<std::remove_const_t<T>> &&
    ((FlatSequence<T> && PointsToMutable<decltype(std::declval<T&>().data())>) ||
     PointsToMutable<decltype(ElementsOf(std::declval<T&>()))> ||
     PointsToMutable<decltype(ElementsOf(*std::declval<T&>().data()))>);

// Containers that own their elements take the shape of the result. Each has HasShape and Resize; Resize does nothing
// if the container cannot have that shape, and the call then reports the mismatch.

template <EigenMatrix T>
std::optional<std::array<int64_t, 2>> RowsAndColumns(std::span<const int64_t> shape) {
  while (shape.size() > 2 && shape.front() == 1) shape = shape.subspan(1);
  if (shape.size() > 2) return std::nullopt;
  int64_t rows = shape.empty() ? 1 : shape[0];
  int64_t columns = shape.size() < 2 ? 1 : shape[1];
  if ((T::ColsAtCompileTime == 1 && rows == 1) || (T::RowsAtCompileTime == 1 && columns == 1)) std::swap(rows, columns);
  const auto allows = [](int64_t size, int fixed, int most) {
    return (fixed < 0 || size == fixed) && (most < 0 || size <= most);
  };
  if (!allows(rows, T::RowsAtCompileTime, T::MaxRowsAtCompileTime)) return std::nullopt;
  if (!allows(columns, T::ColsAtCompileTime, T::MaxColsAtCompileTime)) return std::nullopt;
  return std::array{rows, columns};
}

template <EigenMatrix T>
bool HasShape(const T& matrix, std::span<const int64_t> shape) {
  return RowsAndColumns<T>(shape) == std::array<int64_t, 2>{matrix.rows(), matrix.cols()};
}

template <EigenMatrix T>
void Resize(T& matrix, std::span<const int64_t> shape) {
  if (const auto size = RowsAndColumns<T>(shape)) matrix.resize((*size)[0], (*size)[1]);
}

template <Element T, class Allocator>
bool HasShape(const std::vector<T, Allocator>& elements, std::span<const int64_t> shape) {
  return std::ssize(elements) == linalg::ElementCount(shape);
}

template <Element T, class Allocator>
void Resize(std::vector<T, Allocator>& elements, std::span<const int64_t> shape) {
  elements.resize(linalg::ElementCount(shape));
}

template <EigenMatrix T, class Allocator>
bool HasShape(const std::vector<T, Allocator>& items, std::span<const int64_t> shape) {
  return !shape.empty() && std::ssize(items) == shape[0] &&
         std::all_of(items.begin(), items.end(), [&](const T& item) { return HasShape(item, shape.subspan(1)); });
}

template <EigenMatrix T, class Allocator>
void Resize(std::vector<T, Allocator>& items, std::span<const int64_t> shape) {
  if (shape.size() < (T::IsVectorAtCompileTime ? 2 : 3)) return;
  items.resize(shape[0]);
  for (T& item : items) Resize(item, shape.subspan(1));
}

template <class T>
concept Resizable = requires(T& container, const Dims& shape) {
  Resize(container, shape);
};

}  // namespace linalgd::internal
