#include "client/cpp/chunks/transfer.h"

#include "client/cpp/chunks/unpacker.h"
#include "proto/wire/tensors.h"

namespace linalgd::internal {
namespace {

using linalg::Range;

// A box of an array, cut into pieces that follow one another in a dense copy of it.
class Pieces {
 public:
  Pieces(DType dtype, Box box, Layout layout, int64_t piece_bytes)
      : box_(std::move(box)),
        layout_(layout),
        dense_(View::Dense(dtype, box_.shape, layout)),
        tiling_(InStorageOrder(box_.shape),
                [&](const Dims& shape) { return linalg::ElementCount(shape) * SizeOf(dtype) <= piece_bytes; }) {}

  int64_t count() const { return dense_.count() == 0 ? 0 : tiling_.count(); }
  Layout layout() const { return layout_; }

  Range BytesOf(int64_t piece) const { return Within(dense_, Relative(piece)).ByteReach(); }

  Box BoxOf(int64_t piece) const {
    Box box = Relative(piece);
    for (size_t axis = 0; axis < box.begin.size(); ++axis) box.begin[axis] += box_.begin[axis];
    return box;
  }

 private:
  Dims InStorageOrder(Dims dims) const {
    if (layout_ == Layout::kColumnMajor) std::swap(dims[dims.size() - 2], dims.back());
    return dims;
  }

  Box Relative(int64_t piece) const {
    const Box tile = tiling_[piece];
    return {InStorageOrder(tile.begin), InStorageOrder(tile.shape)};
  }

  Box box_;
  Layout layout_;
  View dense_;
  Tiling tiling_;
};

using MoveRun = absl::FunctionRef<absl::Status(const Connection&, Range pieces, const CallContext&)>;

// Each run of pieces is one RPC: long enough to keep its connection full, and short enough to repeat cheaply.
absl::Status Stripe(Daemon& daemon, int64_t pieces, const Budgets& budgets, const CallContext& call_context,
                    MoveRun move) {
  if (pieces == 0) return absl::OkStatus();
  constexpr int64_t kLongestRun = 32;
  const int64_t workers = std::min<int64_t>(pieces, budgets.connections);
  const int64_t run = DivideUp(pieces, workers * DivideUp(pieces, workers * kLongestRun));
  std::atomic<int64_t> next = 0;
  return InParallel(static_cast<int>(workers), call_context, [&](int, const CallContext& inner) -> absl::Status {
    const Connection& connection = daemon.Bulk();
    for (int64_t first = 0; (first = next.fetch_add(run)) < pieces;) {
      const Range range{first, std::min(first + run, pieces)};
      LINALG_RETURN_IF_ERROR(WhileOverloaded(inner, [&] { return move(connection, range, inner); }));
      inner.NoteProgress();
    }
    return absl::OkStatus();
  });
}

absl::Status UploadRun(const Resident& tensor, const HostArray& array, const Pieces& pieces,
                       const Connection& connection, Range run, const CallContext& call_context) {
  Duplex call(connection, "Upload", call_context);
  v1::UploadRequest request;
  request.set_handle(tensor.handle());
  for (int64_t piece = run.begin; piece < run.end; ++piece) {
    LINALG_ASSIGN_OR_RETURN(Buffer bytes, Pack(array, pieces.BoxOf(piece), pieces.layout()));
    if (call.writing() && call.Next() == Duplex::Event::kEnded) return call.FinishEarly();
    Attachments attachments;
    request.set_byte_offset(pieces.BytesOf(piece).begin);
    request.set_data(attachments.Add(std::move(bytes)));
    call.StartWrite(request, attachments, /*last=*/piece + 1 == run.end);
  }
  return call.Finish();
}

absl::Status DownloadRun(const Resident& tensor, const HostArray& array, const Pieces& pieces,
                         const Connection& connection, Range run, const CallContext& call_context) {
  const Range first = pieces.BytesOf(run.begin);
  v1::DownloadRequest request;
  request.set_handle(tensor.handle());
  request.set_byte_offset(tensor.view().offset * SizeOf(tensor.dtype()) + first.begin);
  request.set_byte_count(pieces.BytesOf(run.end - 1).end - first.begin);
  request.set_chunk_bytes(pieces.BytesOf(0).size());
  Duplex call(connection, "Download", call_context);
  call.StartWrite(request, {}, /*last=*/true);
  if (call.Next() == Duplex::Event::kEnded) return call.FinishEarly();

  // The daemon's chunks need not end where the pieces do.
  int64_t piece = run.begin;
  std::optional<Unpacker> unpacker;
  for (call.StartRead(); piece < run.end;) {
    if (call.Next() == Duplex::Event::kEnded) return call.FinishEarly();
    v1::DownloadResponse reply;
    LINALG_ASSIGN_OR_RETURN(const Payloads payloads, call.TakeReply(reply));
    call.StartRead();
    for (std::span<const std::byte> bytes : payloads.Of(reply.data()).pieces) {
      while (!bytes.empty() && piece < run.end) {
        if (!unpacker) unpacker.emplace(array, pieces.BoxOf(piece), pieces.layout());
        const int64_t taken = std::min(std::ssize(bytes), unpacker->missing_bytes());
        unpacker->Append(bytes.first(taken));
        bytes = bytes.subspan(taken);
        if (unpacker->missing_bytes() > 0) continue;
        unpacker.reset();
        ++piece;
      }
    }
  }
  return call.Finish();
}

}  // namespace

absl::StatusOr<Resident> Allocate(const std::shared_ptr<Daemon>& daemon, DType dtype, const Dims& shape, Layout layout,
                                  const ResidentOptions& resident_options, const CallContext& call_context) {
  v1::AllocateRequest request;
  request.set_dtype(linalg::wire::ToProto(dtype));
  request.mutable_shape()->Add(shape.begin(), shape.end());
  request.set_layout(linalg::wire::ToProto(layout));
  request.set_device(ToProto(resident_options.device));
  request.set_request_id(resident_options.request_id);
  resident_options.SetExpiry(request);
  v1::AllocateResponse reply;
  LINALG_RETURN_IF_ERROR(WhileOverloaded(
      call_context, [&] { return daemon->Quick().Call("Allocate", call_context, request, reply).status(); }));
  return Resident(std::make_shared<Lease>(daemon, reply.tensor().handle()), View::Dense(dtype, shape, layout));
}

absl::StatusOr<Resident> Upload(const std::shared_ptr<Daemon>& daemon, const HostArray& array, const Box& box,
                                const ResidentOptions& resident_options, const Budgets& budgets,
                                const CallContext& call_context) {
  const Pieces pieces(array.view.dtype, box, NaturalLayout(array.view), budgets.chunk_bytes);
  LINALG_ASSIGN_OR_RETURN(
      Resident tensor, Allocate(daemon, array.view.dtype, box.shape, pieces.layout(), resident_options, call_context));
  LINALG_RETURN_IF_ERROR(Stripe(*daemon, pieces.count(), budgets, call_context,
                                std::bind_front(UploadRun, std::cref(tensor), std::cref(array), std::cref(pieces))));
  return tensor;
}

absl::Status Download(const Resident& tensor, const HostArray& array, const Box& box, const Budgets& budgets,
                      const CallContext& call_context) {
  const Layout layout = tensor.view().IsDense(Layout::kRowMajor) ? Layout::kRowMajor : Layout::kColumnMajor;
  const Pieces pieces(tensor.dtype(), box, layout, budgets.chunk_bytes);
  return Stripe(*tensor.lease()->daemon(), pieces.count(), budgets, call_context,
                std::bind_front(DownloadRun, std::cref(tensor), std::cref(array), std::cref(pieces)));
}

}  // namespace linalgd::internal
