// What operations take and where they put their results. Both types convert implicitly, so callers never name them.
#pragma once

#include <complex>
#include <functional>
#include <variant>

#include "linalgd/adapters.h"
#include "linalgd/resident.h"

namespace linalgd {

class SparsePattern;

namespace internal {
struct PatternState;
}

// A result of a step of a Program, good for that program alone.
struct Value {
  uint64_t program = 0;
  size_t node = 0;
  // Set by the methods that make views: the result's axes in the view's order, where kNewAxis adds one of size 1.
  std::optional<Dims> axes;
};

inline constexpr int64_t kNewAxis = -1;

// One of:
//   an Array                          any strided memory
//   an Eigen matrix or expression     a vector has one axis, but counts as a matrix where one is needed
//   a vector, array or span           of numbers, a vector; of Eigen matrices or Arrays of one shape, a batch
//   a number                          a scalar of the operation's type
//   a Resident, or a Value
// Memory is not copied, and must last until the call returns. Temporaries that own their elements are kept alive.
class Input {
 public:
  using Source = std::variant<std::monostate, internal::HostArray, std::complex<double>, Resident, Value,
                              std::shared_ptr<const internal::PatternState>>;

  // Absent.
  Input() = default;
  Input(Resident resident) : source_(std::move(resident)) {}
  Input(Value value) : source_(std::move(value)) {}
  explicit Input(internal::HostArray array) : source_(std::move(array)) {}
  // For Program::Apply alone.
  Input(const SparsePattern& pattern);
  Input(double number) : source_(std::complex(number)) {}
  template <class T>
  Input(std::complex<T> number) : source_(std::complex<double>(number)) {}

  template <class T, class Plain = std::remove_cvref_t<T>>
  requires internal::Readable<Plain> || internal::DenseEigenExpression<Plain>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it is constrained.
  Input(T&& array) {
    if constexpr (!internal::Readable<Plain>) {
      Own<typename Plain::PlainObject>(array);
    } else if constexpr (!std::is_reference_v<T> && (internal::EigenMatrix<Plain> || internal::Sequence<Plain>)) {
      Own<Plain>(std::forward<T>(array));
    } else {
      source_ = internal::Describe(array);
    }
  }

  const Source& source() const { return source_; }

 private:
  template <class Owner, class T>
  void Own(T&& contents) {
    const auto owner = std::make_shared<const Owner>(std::forward<T>(contents));
    source_.emplace<internal::HostArray>(internal::Describe(*owner)).owner = owner;
  }

  Source source_;
};

// One of:
//   a view: an Array, a span, an Eigen block or map, or a list of them
//       Must have the result's shape, give or take axes of size 1. Nothing between its elements is touched.
//   an Eigen matrix, a std::vector of them, or a std::vector of numbers (filled in row-major order)
//       Resized if need be, and then changed only if the call succeeds.
//   a number
//       For a result of one element, such as the determinant of one matrix.
//   a Resident
//       The result stays on the daemon.
// An output may overlap an input. If the call fails, one that was not resized may have been written in part.
class Output {
 public:
  struct Target {
    internal::HostArray array;
    std::function<void()> commit;  // If set, `array` is a stand-in, and this moves it into place.
  };
  using Prepare = std::function<Target(const Dims& shape)>;
  using Destination = std::variant<std::monostate, Prepare, Resident*>;

  // Not wanted.
  Output() = default;
  Output(Resident& resident) : destination_(&resident) {}
  explicit Output(internal::HostArray array)
      : destination_([array = std::move(array)](const Dims&) -> Target { return {array}; }) {}
  template <internal::Element T>
  requires(!std::is_const_v<T>) Output(T& number) : Output(Dense(&number, {})) {}

  template <class T, class Container = std::remove_reference_t<T>>
  requires internal::Writable<Container>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it is constrained.
  Output(T&& container) {
    if constexpr (internal::Resizable<Container>) {
      static_assert(std::is_reference_v<T>, "a result written to a temporary would be lost");
      destination_ = [&container](const Dims& shape) -> Target {
        if (internal::HasShape(container, shape)) return {Shaped<Container>(internal::Describe(container), shape)};
        const auto fresh = std::make_shared<Container>();
        internal::Resize(*fresh, shape);
        return {Shaped<Container>(internal::Describe(*fresh), shape),
                [&container, fresh] { container = std::move(*fresh); }};
      };
    } else {
      destination_ = [array = internal::Describe(container)](const Dims& shape) -> Target {
        return {Shaped<Container>(array, shape)};
      };
    }
  }

  const Destination& destination() const { return destination_; }

 private:
  // A run of numbers holds any shape of that many elements.
  template <class Container>
  static internal::HostArray Shaped(internal::HostArray array, const Dims& shape) {
    if (internal::FlatSequence<Container> && array.view.count() == linalg::ElementCount(shape)) {
      array.view = linalg::View::Dense(array.view.dtype, shape);
    }
    return array;
  }

  Destination destination_;
};

}  // namespace linalgd
