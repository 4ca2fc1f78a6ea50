// Products and contractions.
#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cpp/arrays/recording.h"
#include "core/ops/registry.h"

namespace linalgd {
namespace {

using internal::Apply;
using internal::As;
using internal::Refusal;
using linalg::Error;
using linalg::FormatDims;

// The sum of conj(x1) x2 over these axes of their joint shape.
Resident InnerProduct(const Resident& x1, const Resident& x2, const Dims& axes) {
  if (x1.dtype() == DType::kBool) return Any(x1 & x2, axes);
  return Apply("vecdot", {x1, x2}, linalg::Attributes().Set("axes", std::vector(axes.begin(), axes.end())));
}

// An array with a label for each axis.
struct Term {
  bool Has(int64_t label) const { return std::ranges::count(labels, label) > 0; }
  int64_t AxisOf(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  int64_t SizeOf(int64_t label) const { return Has(label) ? array.shape()[AxisOf(label)] : 1; }

  // With an axis for each of these labels, which include its own.
  Resident Arranged(const Dims& order) const {
    LINALGD_PASS_ON(array);
    linalg::View view{array.dtype(), {}, {}, array.view().offset};
    for (const int64_t label : order) {
      view.shape.push_back(SizeOf(label));
      view.strides.push_back(Has(label) ? array.view().strides[AxisOf(label)] : 1);
    }
    return internal::Viewed(array, std::move(view));
  }

  Resident array;
  Dims labels;
};

Dims Joined(std::initializer_list<Dims> lists) {
  Dims joined;
  for (const Dims& list : lists) joined.insert(joined.end(), list.begin(), list.end());
  return joined;
}

// Sums over the labels that both have and that are not `needed`.
Term Contract(const Term& a, const Term& b, absl::FunctionRef<bool(int64_t)> needed) {
  if (a.array.empty() || b.array.empty()) return {a.array.empty() ? a.array : b.array};
  Dims batch;
  Dims rows;
  Dims inner;
  Dims columns;
  for (const int64_t label : a.labels) (!b.Has(label) ? rows : needed(label) ? batch : inner).push_back(label);
  std::ranges::copy_if(b.labels, std::back_inserter(columns), [&](int64_t label) { return !a.Has(label); });
  const Dims labels = Joined({batch, rows, columns});
  if (labels.size() > linalg::kMaxRank)
    return {Refusal(Reason::kInvalidTensor, "a product would have {} axes", labels.size())};
  if (inner.empty()) return {a.Arranged(labels) * b.Arranged(labels), labels};
  Dims shape;
  for (const int64_t label : labels) shape.push_back((a.Has(label) ? a : b).SizeOf(label));
  const auto matrices = [&](const Term& term, const Dims& down, const Dims& across) {
    Dims sizes(shape.begin(), shape.begin() + std::ssize(batch));
    for (const Dims* side : {&down, &across}) {
      sizes.push_back(1);
      for (const int64_t label : *side) sizes.back() *= term.SizeOf(label);
    }
    return Reshape(term.Arranged(Joined({batch, down, across})), sizes);
  };
  return {Reshape(Matmul(matrices(a, rows, inner), matrices(b, inner, columns)), shape), labels};
}

// The contraction that einsum's subscripts describe. The axes of an ellipsis have the labels -1, -2, ... from its end.
class Contraction {
 public:
  absl::Status Read(std::string_view subscripts, const Arrays& operands) {
    const std::string text = absl::StrReplaceAll(std::string(subscripts), {{" ", ""}, {"...", "*"}, {"*", "?"}});
    const std::vector<std::string> sides = absl::StrSplit(text, absl::MaxSplits("->", 1));
    const std::vector<std::string> inputs = absl::StrSplit(sides[0], ',');
    if (inputs.size() != operands.size()) {
      return Error(Reason::kInvalidParameter, "there are subscripts for {} operands, but {} operands", inputs.size(),
                   operands.size());
    }
    LINALG_ASSIGN_OR_RETURN(const DType dtype, internal::Promoted(operands));
    int64_t broadcast = 0;
    std::map<int64_t, int> uses;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const int64_t hidden = std::max<int64_t>(operands[i].rank() + 1 - std::ssize(inputs[i]), 0);
      LINALG_ASSIGN_OR_RETURN(const Dims labels, LabelsOf(inputs[i], hidden));
      if (std::ssize(labels) != operands[i].rank()) {
        return Error(Reason::kShapeMismatch, "the subscripts of operand {} do not fit shape {}", i,
                     FormatDims(operands[i].shape()));
      }
      for (const int64_t label : labels) {
        ++uses[label];
        broadcast = std::max(broadcast, -label);
      }
      LINALG_RETURN_IF_ERROR(AddTerm(As(operands[i], dtype), labels));
    }
    if (sides.size() == 1) {
      for (const auto& [label, count] : uses) {
        if (label < 0 || count == 1) output_.push_back(label);
      }
      return absl::OkStatus();
    }
    LINALG_ASSIGN_OR_RETURN(output_, LabelsOf(sides[1], broadcast));
    const auto is_sound = [&](int64_t label) {
      return uses.contains(label) && std::ranges::count(output_, label) == 1;
    };
    if (std::ranges::all_of(output_, is_sound) && (broadcast == 0 || is_sound(-1))) return absl::OkStatus();
    return Error(Reason::kInvalidParameter,
                 "the result's subscripts must be distinct ones of the operands, with any ellipsis");
  }

  Resident Compute() && {
    for (Term& term : terms_) SumLoneLabels(term);
    while (terms_.size() > 1) {
      const auto [first, second] = CheapestPair();
      Term product = Contract(terms_[first], terms_[second], [&, first = first, second = second](int64_t label) {
        return IsNeeded(label, &terms_[first], &terms_[second]);
      });
      LINALGD_PASS_ON(product.array);
      terms_[first] = std::move(product);
      terms_.erase(terms_.begin() + static_cast<ptrdiff_t>(second));
    }
    return terms_[0].Arranged(output_);
  }

 private:
  static absl::StatusOr<Dims> LabelsOf(const std::string& subscripts, int64_t hidden) {
    Dims labels;
    for (const char letter : subscripts) {
      if (letter == '*' && std::ranges::count(subscripts, '*') == 1) {
        for (int64_t label = -hidden; label < 0; ++label) labels.push_back(label);
      } else if (absl::ascii_isalpha(letter)) {
        labels.push_back(letter);
      } else {
        return Error(Reason::kInvalidParameter, "subscripts are letters, with at most one ellipsis for each array");
      }
    }
    if (labels.size() <= linalg::kMaxRank) return labels;
    return Error(Reason::kInvalidTensor, "an array may have {} axes, but there are {} subscripts", linalg::kMaxRank,
                 labels.size());
  }

  // A repeated label takes the diagonal, and an axis of size 1 is dropped, which broadcasts it.
  absl::Status AddTerm(const Resident& array, const Dims& labels) {
    LINALG_RETURN_IF_ERROR(array.status());
    Term term;
    linalg::View view{array.dtype(), {}, {}, array.view().offset};
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      const int64_t size = array.shape()[axis];
      const int64_t first = std::ranges::find(labels, labels[axis]) - labels.begin();
      if (size != array.shape()[first] || (size != 1 && sizes_.try_emplace(labels[axis], size).first->second != size)) {
        return Error(Reason::kShapeMismatch, "axis {} of shape {} differs from another with its subscript", axis,
                     FormatDims(array.shape()));
      }
      if (size == 1) continue;
      if (!term.Has(labels[axis])) {
        term.labels.push_back(labels[axis]);
        view.shape.push_back(size);
        view.strides.push_back(0);
      }
      view.strides[term.AxisOf(labels[axis])] += array.view().strides[axis];
    }
    term.array = internal::Viewed(array, std::move(view));
    terms_.push_back(std::move(term));
    return absl::OkStatus();
  }

  // By the result, or by a term other than these.
  bool IsNeeded(int64_t label, const Term* a, const Term* b) const {
    return std::ranges::count(output_, label) > 0 ||
           std::ranges::any_of(terms_, [&](const Term& term) { return &term != a && &term != b && term.Has(label); });
  }

  void SumLoneLabels(Term& term) const {
    Dims axes;
    Dims kept;
    for (const int64_t label : term.labels) {
      IsNeeded(label, &term, &term) ? kept.push_back(label) : axes.push_back(term.AxisOf(label));
    }
    if (!axes.empty()) term = {Sum(term.array, axes, /*keepdims=*/false, term.array.dtype()), kept};
  }

  std::pair<size_t, size_t> CheapestPair() const {
    std::pair<double, std::pair<size_t, size_t>> best = {HUGE_VAL, {0, 1}};
    for (size_t j = 1; j < terms_.size(); ++j) {
      for (size_t i = 0; i < j; ++i) {
        double elements = 1;
        for (const auto& [label, size] : sizes_) {
          if ((terms_[i].Has(label) || terms_[j].Has(label)) && IsNeeded(label, &terms_[i], &terms_[j]))
            elements *= size;
        }
        best = std::min(best, {elements, {i, j}});
      }
    }
    return best.second;
  }

  std::vector<Term> terms_;
  std::map<int64_t, int64_t> sizes_;  // By label, of those that are not 1.
  Dims output_;
};

// The two in one type, with the axis last. They must have the same size along it.
absl::StatusOr<std::array<Resident, 2>> WithAxisLast(std::string_view label, const Resident& x1, const Resident& x2,
                                                     int64_t axis) {
  LINALG_ASSIGN_OR_RETURN(const DType dtype, internal::Promoted({x1, x2}));
  std::array moved = {MoveAxis(As(x1, dtype), {axis}, {-1}), MoveAxis(As(x2, dtype), {axis}, {-1})};
  for (const Resident& array : moved) LINALG_RETURN_IF_ERROR(linalg::WithContext(array.status(), label));
  if (moved[0].shape().back() == moved[1].shape().back()) return moved;
  return Error(Reason::kShapeMismatch, "{}: shape {} and shape {} differ along axis {}", label, FormatDims(x1.shape()),
               FormatDims(x2.shape()), axis);
}

}  // namespace

Resident Matmul(const Resident& x1, const Resident& x2) {
  LINALGD_ASSIGN_OR_REFUSE(const DType dtype, internal::Promoted(std::array<Operand, 2>{x1, x2}));
  if (x1.rank() == 0 || x2.rank() == 0 || x1.shape().back() != x2.shape()[std::max<int64_t>(x2.rank() - 2, 0)]) {
    return Refusal(Reason::kShapeMismatch, "matmul: shape {} and shape {} have no inner axis in common",
                   FormatDims(x1.shape()), FormatDims(x2.shape()));
  }
  if (x2.rank() == 1) return Squeeze(Matmul(x1, ExpandDims(x2, {1})), {-1});
  if (x1.rank() == 1) return Squeeze(Matmul(ExpandDims(x1, {0}), x2), {-2});
  const Resident a = As(x1, dtype);
  const Resident b = As(x2, dtype);
  const bool is_inner = x1.shape()[x1.rank() - 2] == 1 && x2.shape().back() == 1 && !IsComplex(dtype);
  if (!IsInteger(dtype) && !is_inner) return Apply("gemm", {a, b}, {}, "matmul");
  return InnerProduct(ExpandDims(a, {-1}), ExpandDims(b, {-3}), {-2});
}

Resident Vecdot(const Resident& x1, const Resident& x2, int64_t axis) {
  LINALGD_ASSIGN_OR_REFUSE(const auto moved, WithAxisLast("vecdot", x1, x2, axis));
  return InnerProduct(moved[0], moved[1], {-1});
}

Resident Tensordot(const Resident& x1, const Resident& x2, const Dims& axes1, const Dims& axes2) {
  LINALGD_ASSIGN_OR_REFUSE(const DType dtype, internal::Promoted({x1, x2}));
  LINALGD_ASSIGN_OR_REFUSE(const Dims first, internal::AxesAmong(x1.rank(), axes1));
  LINALGD_ASSIGN_OR_REFUSE(const Dims second, internal::AxesAmong(x2.rank(), axes2));
  const auto fits = [&](int64_t i, int64_t j) { return x1.shape()[i] == x2.shape()[j]; };
  if (!std::ranges::equal(first, second, fits)) {
    return Refusal(Reason::kShapeMismatch, "tensordot: axes {} of shape {} do not match axes {} of shape {}",
                   FormatDims(axes1), FormatDims(x1.shape()), FormatDims(axes2), FormatDims(x2.shape()));
  }
  Term a{As(x1, dtype)};
  Term b{As(x2, dtype)};
  for (int64_t axis = 0; axis < x1.rank() + x2.rank(); ++axis) (axis < x1.rank() ? a : b).labels.push_back(axis);
  for (size_t i = 0; i < first.size(); ++i) b.labels[second[i]] = first[i];
  return Contract(a, b, [](int64_t /*label*/) { return false; }).array;
}

Resident Einsum(std::string_view subscripts, const Arrays& operands) {
  Contraction contraction;
  const absl::Status status = contraction.Read(subscripts, operands);
  return status.ok() ? std::move(contraction).Compute() : Resident::Refused(linalg::WithContext(status, "einsum"));
}

Resident Cross(const Resident& x1, const Resident& x2, int64_t axis) {
  LINALGD_ASSIGN_OR_REFUSE(const auto moved, WithAxisLast("cross", x1, x2, axis));
  if (moved[0].shape().back() != 3) {
    return Refusal(Reason::kShapeMismatch, "cross: axis {} of shape {} must have size 3", axis, FormatDims(x1.shape()));
  }
  const Arrays a = Unstack(moved[0], -1);
  const Arrays b = Unstack(moved[1], -1);
  return Stack({a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}, axis);
}

Resident Trace(const Resident& x, int64_t offset, std::optional<DType> dtype) {
  return Sum(Diagonal(x, offset), Dims{-1}, /*keepdims=*/false, dtype);
}

Resident SparseMatmul(const SparsePattern& pattern, const Resident& values, const Resident& x) {
  LINALGD_ASSIGN_OR_REFUSE(const DType promoted, internal::Promoted({values, x}));
  const DType dtype = IsInteger(promoted) ? DType::kFloat64 : *linalg::Promote(promoted, DType::kFloat32);
  auto step = std::make_shared<internal::LazyStep>();
  step->operation = &linalg::OperationNamed(x.rank() == 1 ? "sparse_gemv" : "sparse_gemm");
  step->operands = {As(values, dtype), As(x, dtype)};
  step->pattern = std::make_unique<Input>(pattern);
  step->origin.label = "sparse_matmul";
  return internal::Record(step)[0];
}

}  // namespace linalgd
