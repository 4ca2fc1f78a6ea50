// Each node becomes a function v<node>(indices) of one item. device/ has the loops that call those.
#include "core/cuda/jit/source.h"

#include <fmt/format.h>

#include <bit>
#include <map>

#include "core/cuda/jit/indexing.h"
#include "core/ops/array/functions.h"
#include "core/ops/array/reductions.h"
#include "core/ops/solvers/conditioning.h"

namespace linalg::cuda::jit {
namespace {

using fmt::format;
using fusion::Access;
using fusion::Node;
using fusion::NodeKind;
using Storage = NodeLayout::Storage;

// A longer stride is likely to follow the size of the batch.
constexpr int64_t kLongestLiteralStride = 4096;

std::string TypeName(DType dtype) {
  if (IsComplex(dtype)) return format("Complex<{}>", TypeName(RealDTypeOf(dtype)));
  if (IsInteger(dtype)) return format("{}{}", NameOf(dtype), dtype == DType::kBool ? "" : "_t");
  return dtype == DType::kFloat32 ? "float" : "double";
}

std::string_view ExpressionOf(std::string_view function) {
#define LINALG_ROW(Name, name, form, dtypes, work, ...) {name, #__VA_ARGS__},
  static const std::map<std::string_view, std::string_view> kExpressions = {LINALG_ELEMENTWISE_FUNCTIONS(LINALG_ROW)};
#undef LINALG_ROW
  return kExpressions.at(function);
}

std::string ReducerOf(const Node& node) {
#define LINALG_ROW(name, Reducer, dtypes) {name, #Reducer},
  static const std::map<std::string_view, std::string_view> kReducers = {LINALG_REDUCTIONS(LINALG_ROW)};
#undef LINALG_ROW
  return format("{}<{}>", node.kind == NodeKind::kProduct ? "Dot" : kReducers.at(node.operation),
                TypeName(node.operands[0].core.dtype));
}

// Twice as strict as the screen of the steps' own kernels, which round differently.
std::string ScreenOf(DType dtype, int64_t order) {
  const auto text = [&]<class Real>() {
    return format("Screen{{{:a}, {:a}}}", 2.0 * conditioning::SuspectFraction<Real>(order),
                  1.0 * conditioning::kMultiplierPadding<Real>);
  };
  return RealDTypeOf(dtype) == DType::kFloat32 ? text.operator()<float>() : text.operator()<double>();
}

bool IsScalar(const Access& access) {
  return access.is_shared() && std::ranges::count(access.core.strides, 0) == std::ssize(access.core.strides);
}

std::string Lambda(std::string_view parameters, std::string_view body) {
  return format("[&]({}) LINALG_LAMBDA {{ {} }}", parameters, body);
}

std::string Returning(std::string_view parameters, std::string_view value) {
  return Lambda(parameters, format("return {};", value));
}

class Writer {
 public:
  explicit Writer(const KernelLayout& layout) : layout_(layout), nodes_(layout.group.nodes) {}

  KernelSource Write() && {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (layout_.nodes[i].storage == Storage::kBlock) WriteNode(i, before_);
    }
    if (!before_.empty()) before_ += "__syncthreads();\n";
    pointers_.clear();
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const Storage storage = layout_.nodes[i].storage;
      if (storage != Storage::kBlock && storage != Storage::kUnused) WriteNode(i, body_);
    }
    const std::string parameter = format("const __grid_constant__ Arguments<{}> p", source_.arguments.size());
    // Lanes wait for shared memory, so the compiler must leave room for several blocks.
    const int64_t fewest_blocks = std::min<int64_t>(layout_.resident_warps * kWarp / kBlockThreads, 4);
    source_.text = format(
        R"(#include "core/cuda/jit/device/{header}.cuh"
namespace linalg::arrays {{
constexpr int kLanes = {lanes}, kItemsPerThread = {per_thread}, kThreads = {threads};
extern "C" __global__ __launch_bounds__(kThreads{blocks}) void {name}({parameter}) {{
extern __shared__ __align__(16) char shared[];
char* const own = shared + {block_bytes} + threadIdx.x / {owners} * {owned_bytes};
{before}constexpr int kWarpItems = kWarp / kLanes * kItemsPerThread;
const int64_t warp = (int64_t{{blockIdx.x}} * kThreads + threadIdx.x) / kWarp;
for (int64_t first = p.begin + warp * kWarpItems; first < p.end; first += int64_t{{gridDim.x}} * kThreads / kWarp * kWarpItems) {{
const int zero = Opaque(0);
const unsigned lane = kLanes == 1 ? 0 : unsigned(Opaque(threadIdx.x)) % kLanes;
{scalars}#pragma unroll
for (int round = 0; round < kItemsPerThread; ++round) {{
const int64_t place = first + round * kWarp + threadIdx.x % kWarp / kLanes;
const bool active = place < p.end;
const int64_t item = active ? place : p.end - 1;
{body}}}
{leave}}}
{after}}}
)",
        fmt::arg("header", has_solver_ ? "factors" : "loops"), fmt::arg("lanes", layout_.lanes),
        fmt::arg("per_thread", layout_.items_per_thread), fmt::arg("threads", kBlockThreads),
        fmt::arg("blocks", is_alone() ? "" : format(", {}", fewest_blocks)), fmt::arg("name", kItemsKernel),
        fmt::arg("parameter", parameter), fmt::arg("block_bytes", layout_.block_bytes),
        fmt::arg("owners", is_alone() ? kWarp : layout_.lanes),
        fmt::arg("owned_bytes", layout_.item_bytes * (is_alone() ? kWarp : 1)), fmt::arg("before", before_),
        fmt::arg("scalars", scalars_), fmt::arg("body", body_), fmt::arg("leave", before_.empty() ? "break;\n" : ""),
        fmt::arg("after", after_));
    if (source_.totals > 0) {
      source_.text += format("extern \"C\" __global__ void {}({}) {{\n{}}}\n", kTotalsKernel, parameter, totals_);
    }
    source_.text += "}\n";
    return std::move(source_);
  }

 private:
  // The name of an access's address for this item, and the strides of its core.
  struct Pointer {
    Access access;
    std::string name;
    Indices strides;
  };

  bool is_alone() const { return layout_.lanes == 1; }
  std::string_view sync() const { return is_alone() ? "" : "__syncwarp();\n"; }

  size_t Add(Argument argument) {
    source_.arguments.push_back(argument);
    return source_.arguments.size() - 1;
  }
  std::string Integer(int64_t value) { return format("p.at[{}]", Add({.value = value})); }
  std::string Number(double value) { return format("p.Number({})", Add({.value = std::bit_cast<int64_t>(value)})); }

  std::string Address(const Access& access) {
    return format("reinterpret_cast<{}*>(p.at[{}])", TypeName(access.core.dtype),
                  Add({access.buffer, access.core.offset * SizeOf(access.core.dtype)}));
  }

  // The item's index along an axis of `size`, each position of which has so many items.
  std::string Coordinate(int64_t items_per_position, int64_t size) {
    const auto [known, is_new] = coordinates_.try_emplace({items_per_position, size});
    if (is_new) {
      const std::string_view type = layout_.group.items <= UINT32_MAX ? "uint32_t" : "uint64_t";
      known->second = format("static_cast<{}>(item)", type);
      if (items_per_position > 1) known->second += format(" / {}({})", type, Integer(items_per_position));
      if (items_per_position * size < layout_.group.items) known->second += format(" % {}({})", type, Integer(size));
    }
    return format("static_cast<int64_t>({})", known->second);
  }

  const Pointer& PointerTo(Access access) {
    access.conjugate = false;
    const auto known = std::ranges::find(pointers_, access, &Pointer::access);
    // The values of scalars decide which of them share a buffer, and must not change the text.
    const bool is_scalar = IsScalar(access);
    if (known != pointers_.end() && !is_scalar) return *known;
    const auto stride = [&](int64_t value) {
      const bool is_literal =
          std::abs(value) <= kLongestLiteralStride && (access.items.empty() || std::abs(value) < layout_.group.items);
      return is_literal ? std::to_string(value) : Integer(value);
    };
    Pointer pointer{access, format("x{}", pointer_count_++)};
    std::string address = Address(access);
    if (access.is_shared() && !is_scalar && code_ == &body_) address += " + zero";
    int64_t rest = layout_.group.items;
    for (const fusion::ItemAxis& axis : access.items) {
      rest /= axis.size;
      if (axis.stride == 0) continue;
      address += access.items.size() == 1 ? format(" + item * {}", stride(axis.stride))
                                          : format(" + {} * {}", Coordinate(rest, axis.size), Integer(axis.stride));
    }
    for (const int64_t value : access.core.strides) pointer.strides.push_back(stride(value));
    *code_ += format("auto* const {} = {};\n", pointer.name, address);
    return pointers_.emplace_back(std::move(pointer));
  }

  std::string Location(const Access& access, const Indices& indices) {
    const Pointer& pointer = PointerTo(access);
    std::string offset = "0";
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      if (access.core.strides[axis] != 0) offset += format(" + ({}) * {}", indices[axis], pointer.strides[axis]);
    }
    return format("{} + ({})", pointer.name, offset);
  }

  std::string Call(size_t node, const Indices& indices) const {
    return format("v{}({})", node, Arguments(indices, nodes_[node].ResultShape()));
  }

  std::string Element(const Access& operand, const Indices& indices) {
    if (IsScalar(operand) && layout_.items_per_thread > 1 && !operand.conjugate) {
      scalars_ += format("const auto x{} = Load({});\n", pointer_count_, Address(operand));
      return format("x{}", pointer_count_++);
    }
    const std::string value =
        operand.node ? Call(*operand.node, Compose(indices, operand.core, nodes_[*operand.node].ResultShape()))
                     : format("Load({})", Location(operand, indices));
    return operand.conjugate ? format("Conjugate({})", value) : value;
  }

  std::string Stored(size_t i, const Indices& indices) const {
    return format("m{}[{}]", i, Offset(indices, {nodes_[i].dtype, nodes_[i].ResultShape(), layout_.nodes[i].strides}));
  }

  void WriteNode(size_t i, std::string& code) {
    code_ = &code;
    const Node& node = nodes_[i];
    const NodeLayout& own = layout_.nodes[i];
    const Dims shape = node.ResultShape();
    const std::string type = TypeName(node.dtype);
    if (own.storage == Storage::kTotal) return WriteTotal(i);
    if (own.storage == Storage::kInline) {
      const std::string function = MapOf(node);
      code += format("const auto v{} = {};\n", i, function);
    } else {
      code += is_alone() ? format("{} m{}[{}];\n", type, i, own.count)
                         : format("auto* const m{} = reinterpret_cast<{}*>({} + {});\n", i, type,
                                  own.storage == Storage::kBlock ? "shared" : "own", own.offset);
      const std::string statement = node.kind == NodeKind::kSolver                           ? SolverOf(i)
                                    : node.reduced != 0 || node.kind == NodeKind::kReduction ? ContractionOf(i)
                                                                                             : FillOf(i);
      code += format("{}\n{}const auto v{} = {};\n", statement, sync(), i,
                     Returning(Parameters(shape), Stored(i, LoopVariables(shape.size()))));
    }
    if (node.output) WriteOutput(i);
  }

  // The function that computes an element of a node which reduces nothing.
  std::string MapOf(const Node& node) {
    const Indices indices = LoopVariables(node.shape.size());
    const std::string type = TypeName(node.dtype);
    std::string body;
    if (node.is_info) {
      body = "return 0;";
    } else if (node.kind == NodeKind::kCast) {
      const std::string value = Element(node.operands[0], indices);
      body = node.operands[0].core.dtype == node.dtype ? format("return {};", value)
                                                       : format("return Converted<{}>({});", type, value);
    } else if (node.kind == NodeKind::kConcat) {
      body = ConcatOf(node, indices);
    } else if (node.kind == NodeKind::kTake) {
      body = TakeOf(node, indices);
    } else {
      body = format("using T = {};", TypeName(node.operands.back().core.dtype));
      for (size_t k = 0; k < node.operands.size(); ++k)
        body += format(" const auto {} = {};", "xyz"[k], Element(node.operands[k], indices));
      body += format(" return static_cast<{}>({});", type, ExpressionOf(node.operation));
    }
    return Lambda(Parameters(node.shape), body);
  }

  std::string ConcatOf(const Node& node, Indices indices) {
    const std::string position =
        node.ends.empty() ? indices[node.axis] : Coordinate(node.items_per_position, node.ends.back());
    // Choosing an address needs no branch, so the loads of a stencil can be under way together.
    const bool is_loaded =
        std::ranges::none_of(node.operands, [](const Access& operand) { return operand.node.has_value(); });
    std::string choice;
    int64_t begin = 0;
    for (size_t k = 0; k < node.operands.size(); ++k) {
      const Access& operand = node.operands[k];
      indices[node.axis] = format("{} - {}", position, begin);
      begin += operand.core.shape[node.axis];
      const bool is_last = k + 1 == node.operands.size();
      if (!is_last)
        choice += format("{} < {} ? ", position, node.ends.empty() ? std::to_string(begin) : Integer(node.ends[k]));
      choice += (is_loaded ? Location(operand, indices) : Element(operand, indices)) + (is_last ? "" : " : ");
    }
    return is_loaded ? format("return Load({});", choice) : format("return {};", choice);
  }

  std::string TakeOf(const Node& node, const Indices& indices) {
    const Access& table = node.operands[0];
    const std::string index = Element(node.operands[1], indices);
    const std::string size = Integer(node.indexed.size);
    const std::string head = format("const int64_t at = PositionOf({}, {}, p); ", index, size);
    if (!table.node) {
      const std::string stride = Integer(node.indexed.stride);
      return format("{}return Load({} + at * {});", head, Location(table, indices), stride);
    }
    Access chosen = table;
    Indices moved = indices;
    chosen.core.shape[node.axis] = node.indexed.size;
    chosen.core.strides[node.axis] = node.indexed.stride;
    moved[node.axis] = "static_cast<int>(at)";
    return format("{}return {};", head, Element(chosen, moved));
  }

  std::string FillOf(size_t i) {
    const Node& node = nodes_[i];
    const Indices indices = Unravel("e", node.shape);
    const std::string function = MapOf(node);
    const bool is_shared = layout_.nodes[i].storage == Storage::kBlock;
    return format("{{ const auto f = {};\nFill<{}, {}>({}, {}, {}); }}", function, is_shared ? "kThreads" : "kLanes",
                  ElementCount(node.shape), is_shared ? "threadIdx.x" : "lane",
                  Returning("unsigned e", format("f({})", Arguments(indices, node.shape))),
                  Lambda("unsigned e, auto value", format("{} = value;", Stored(i, indices))));
  }

  // In terms of the variables batch, row, column and k.
  static Indices ContractionIndices(const Node& node) {
    Dims kept = node.ResultShape();
    Dims reduced = node.shape;
    for (size_t loop = 0; loop < kept.size(); ++loop) reduced[loop] /= kept[loop];
    const bool is_product = node.kind == NodeKind::kProduct;
    if (is_product) std::fill(kept.end() - 3, kept.end(), 1);
    Indices indices = Unravel("batch", kept);
    const Indices terms = Unravel("k", reduced);
    for (size_t loop = 0; loop < kept.size(); ++loop) {
      if (node.IsReduced(loop)) indices[loop] = terms[loop];
    }
    if (is_product) indices[kept.size() - 3] = "row";
    if (is_product) indices[kept.size() - 2] = "column";
    return indices;
  }

  std::string ContractionType(size_t i) const {
    const ContractionSizes sizes(nodes_[i]);
    const NodeLayout& own = layout_.nodes[i];
    return format("Contraction<{}, kLanes, {}, {}, {}, {}, {}, {}, {}>", ReducerOf(nodes_[i]), sizes.batch, sizes.m,
                  sizes.n, sizes.k, own.rows, own.columns, own.split);
  }

  std::string FactorsOf(const Node& node) {
    const Indices indices = ContractionIndices(node);
    const std::string a = Element(node.operands[0], indices);
    const std::string b =
        node.operands.size() > 1 ? Element(node.operands[1], indices) : TypeName(node.operands[0].core.dtype) + "(0)";
    return format("{}, {}", Returning("int batch, int row, int k", a), Returning("int batch, int column, int k", b));
  }

  std::string FinishingOf(const Node& node) {
    const int64_t count = ContractionSizes(node).k * (node.is_total ? layout_.group.items : 1);
    const Finishing finishing = linalg::FinishingOf(node.operation, count, node.attributes);
    const bool divides = node.operation == "mean" || node.attributes.IsDeclared("correction");
    return format("Finishing{{{}, {}}}", divides ? Number(finishing.divisor) : "1", finishing.takes_root);
  }

  std::string ContractionOf(size_t i) {
    const Node& node = nodes_[i];
    const Indices indices = ContractionIndices(node);
    std::string value = format("{}::Finish(state, {})", ReducerOf(node), FinishingOf(node));
    const auto scaled = [&](const std::string& term, std::string_view name) {
      const double factor = node.attributes.At<double>(name);
      return factor == 1 ? term : format("Scaled({}, {})", term, Number(factor));
    };
    if (node.kind == NodeKind::kProduct) value = scaled(value, "alpha");
    if (node.operands.size() > 2) value += " + " + scaled(Element(node.operands[2], indices), "beta");
    return format("{}::Run(lane, {},\n{});", ContractionType(i), FactorsOf(node),
                  Lambda("int batch, int row, int column, auto state", format("{} = {};", Stored(i, indices), value)));
  }

  void WriteTotal(size_t i) {
    const Node& node = nodes_[i];
    const int64_t offset = layout_.nodes[i].offset;
    const std::string factors = FactorsOf(node);
    before_ += format("{} t{};\n", ContractionType(i), i);
    body_ += format("if (active) t{}.Add(lane, {});\n{}", i, factors, sync());
    after_ += format(
        "t{}.Save(reinterpret_cast<{}::State*>(p.scratch + int64_t{{gridDim.x}} * kThreads / kWarp * {}), p.begin == "
        "0);\n",
        i, ReducerOf(node), offset);
    const int64_t first = std::exchange(source_.totals, source_.totals + ElementCount(node.ResultShape()));
    const std::string finishing = FinishingOf(node);
    totals_ +=
        format("if (blockIdx.x < {}) return FinishTotal<{}>(p.scratch + p.end * {}, p.end, blockIdx.x - {}, {}, {});\n",
               source_.totals, ReducerOf(node), offset, first, finishing, Address(*node.output));
  }

  std::string SolverOf(size_t i) {
    has_solver_ = true;
    const Node& node = nodes_[i];
    const std::string_view name = node.operation;
    const DType dtype = node.operands[0].core.dtype;
    const int64_t n = node.operands[0].core.shape[0];
    const std::string type = TypeName(dtype);
    const bool is_cholesky = name == "cholesky" || name == "positive_solve";
    const bool is_upper = is_cholesky && node.attributes.At<Triangle>("triangle") == Triangle::kUpper;
    const std::string entry = is_upper ? format("Conjugate({})", Element(node.operands[0], {"j", "i"}))
                                       : Element(node.operands[0], {"i", "j"});
    const std::string matrix = Returning("int i, int j", entry);
    std::string code;
    if (name.ends_with("det")) {
      const DType wide = IsComplex(dtype) ? DType::kComplex128 : DType::kFloat64;
      const std::string_view value = name == "det" ? "{}" : node.result == 0 ? "Direction({})" : "log(Modulus({}))";
      return format(
          "{{ const Lu<{}, {}> f({}, {});\nif (lane == 0) m{}[0] = Converted<{}>({});\nif (!f.ok) p.Fail(); }}",
          TypeName(wide), n, matrix, ScreenOf(wide, n), i, TypeName(node.dtype),
          format(fmt::runtime(value), "f.Determinant()"));
    }
    code = is_cholesky ? format("const Cholesky<{}, {}> f({}, {}, {});\n", type, n, matrix, ScreenOf(dtype, n),
                                node.checks_triangle)
                       : format("const Lu<{}, {}> f({}, {});\n", type, n, matrix, ScreenOf(dtype, n));
    if (name == "cholesky") {
      const std::string store = format("const int i = e / {0}, j = e % {0}; {1} = {2};", n, Stored(i, {"i", "j"}),
                                       is_upper ? "i > j ? f.l[j][i] : Conjugate(f.l[j][i])" : "f.l[i][j]");
      return format("{{ {}if (lane == 0) Unrolled<{}>({});\nif (!f.ok) p.Fail(); }}", code, n * n,
                    Lambda("int e", store));
    }
    const bool is_inverse = name == "inverse";
    const std::string sides = is_inverse ? format("{}(i == j)", type) : Element(node.operands[1], {"i", "j"});
    return format(
        "{{ {}const bool is_finite = SolveSides<{}, kLanes, {}, {}>(lane, {}, {}, {});\nif (!f.ok | !is_finite) "
        "p.Fail(); }}",
        code, type, n, node.shape[1], Returning("int i, int j", sides),
        Lambda("auto& x", is_inverse ? "f.SolveRow(x);" : "f.Solve(x);"),
        Lambda("int i, int j, auto value",
               Stored(i, is_inverse ? Indices{"j", "i"} : Indices{"i", "j"}) + " = value;"));
  }

  void WriteOutput(size_t i) {
    const Access& output = *nodes_[i].output;
    const Dims& shape = output.core.shape;
    const int64_t count = ElementCount(shape);
    if (is_alone() && IsStaged(nodes_[i])) {
      const int64_t inner = output.items[0].stride;
      const std::string address = Address(output);
      const std::string slab = Integer(layout_.group.items * inner);
      const std::string store = format(
          "StoreItems<{}>({} + outer * {} + first * {}, int(min(p.end - first, int64_t{{kWarp}})), "
          "reinterpret_cast<{}*>(own), {});",
          inner, address, slab, inner, TypeName(output.core.dtype),
          Returning("int e", Call(i, Unravel(format("outer * {} + e", inner), shape))));
      body_ += format("Unrolled<{}>({});\n", count / inner, Lambda("int outer", store));
      return;
    }
    const Indices indices = Unravel("e", shape);
    const std::string store = format("if (active) *({}) = value;", Location(output, indices));
    body_ += format("Fill<kLanes, {}>(lane, {}, {});\n{}", count, Returning("unsigned e", Call(i, indices)),
                    Lambda("unsigned e, auto value", store), sync());
  }

  const KernelLayout& layout_;
  const std::vector<Node>& nodes_;
  KernelSource source_;
  // Before the loop over items, in it and after it; and the second kernel.
  std::string before_, body_, after_, totals_;
  std::string scalars_;          // Loaded once for all of a thread's items.
  std::string* code_ = nullptr;  // The one that declarations go to.
  std::vector<Pointer> pointers_;
  int pointer_count_ = 0;
  std::map<std::pair<int64_t, int64_t>, std::string> coordinates_;
  bool has_solver_ = false;
};

}  // namespace

KernelSource GenerateSource(const KernelLayout& layout) { return Writer(layout).Write(); }

}  // namespace linalg::cuda::jit
