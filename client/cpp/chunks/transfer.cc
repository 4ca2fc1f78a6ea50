#include "client/cpp/chunks/transfer.h"

#include "client/cpp/chunks/pieces.h"
#include "client/cpp/chunks/shared_copy.h"
#include "client/cpp/chunks/unpacker.h"
#include "client/cpp/net/retrier.h"
#include "client/cpp/net/stream_slots.h"
#include "proto/wire/tensors.h"

namespace linalgd::internal {
namespace {

using linalg::Range;

// One direction of a transfer.
struct Movers {
  // Moves a run of pieces in the messages of one RPC.
  absl::Status (*run)(const Resident&, const HostArray&, const Pieces&, const Connection&, Range, const CallContext&);
  // Moves one piece through a region.
  absl::Status (*shared)(const Resident&, const HostArray&, const Pieces&, const Connection&, int64_t,
                         RegionPool::Loan&, const CallContext&);
};

// Moves a box of `array` in pieces, on several connections.
absl::Status Stripe(const Resident& tensor, const HostArray& array, const Box& box, Layout layout, Movers move,
                    const Budgets& budgets, const CallContext& call_context) {
  Daemon& daemon = *tensor.lease()->daemon();
  const int64_t bytes = linalg::ElementCount(box.shape) * SizeOf(tensor.dtype());
  if (bytes == 0) return absl::OkStatus();
  // With shared memory a worker copies a piece and then waits for the daemon to copy it, so twice as many keep both
  // busy. Pieces shrink until each has one, and go singly, since each needs its region until it is answered.
  constexpr int64_t kSmallestSharedPiece = 512 << 10;
  const bool shares = bytes >= kFewestSharedBytes && daemon.regions().available();
  const int64_t most_workers = (shares ? 2 : 1) * budgets.connections;
  const int64_t shared_piece = std::max(DivideUp(bytes, most_workers), kSmallestSharedPiece);
  const Pieces pieces(tensor.dtype(), box, layout, std::min(budgets.chunk_bytes, shares ? shared_piece : INT64_MAX));
  const int64_t workers = std::min(pieces.count(), most_workers);
  // Otherwise a run of pieces is long enough to keep its connection full, and short enough to repeat cheaply.
  constexpr int64_t kLongestRun = 32;
  const int64_t run = shares || budgets.one_message_per_rpc
                          ? 1
                          : DivideUp(pieces.count(), workers * DivideUp(pieces.count(), workers * kLongestRun));

  std::atomic<int64_t> next = 0;
  StreamSlots slots;
  return InParallel(static_cast<int>(workers), call_context, [&](int, const CallContext& inner) -> absl::Status {
    const Connection& connection = daemon.Bulk();
    for (int64_t first = 0; (first = next.fetch_add(run)) < pieces.count();) {
      LINALG_RETURN_IF_ERROR(WhileOverloaded(inner, [&] {
        RegionPool::Loan region;
        if (shares) region = BorrowForTensors(daemon.regions(), pieces.BytesOf(first).size(), inner);
        if (region) return move.shared(tensor, array, pieces, connection, first, region, inner);
        const Range range{first, std::min(first + run, pieces.count())};
        Link& link = connection.link();
        return slots.Run(link, inner, [&]() -> absl::Status {
          const auto start = std::chrono::steady_clock::now();
          LINALG_RETURN_IF_ERROR(move.run(tensor, array, pieces, connection, range, inner));
          const Link::Seconds time = std::chrono::steady_clock::now() - start;
          link.NoteMessage(pieces.BytesOf(first).size(), time / range.size(), slots.open(link));
          return absl::OkStatus();
        });
      }));
      inner.NoteProgressOn(connection.link());
    }
    return absl::OkStatus();
  });
}

template <class Reply, class Request>
absl::Status CallWithRegion(const Connection& connection, std::string_view method, const Request& request,
                            RegionPool::Loan& region, const CallContext& call_context) {
  Reply reply;
  region.NoteSent();
  absl::Status status = connection.Call(method, call_context, request, reply).status();
  region.NoteAnswer(status);
  LINALG_RETURN_IF_ERROR(status);
  call_context.NoteShared(request.shared().size());
  (method == "Upload" ? call_context.traffic->sent : call_context.traffic->received) += request.shared().size();
  return status;
}

absl::Status UploadShared(const Resident& tensor, const HostArray& array, const Pieces& pieces,
                          const Connection& connection, int64_t piece, RegionPool::Loan& region,
                          const CallContext& call_context) {
  const Range bytes = pieces.BytesOf(piece);
  v1::UploadRequest request;
  request.set_handle(tensor.handle());
  request.set_byte_offset(bytes.begin);
  std::byte* shared = NameRange(region, 0, bytes.size(), *request.mutable_shared());
  CopyToShared(array, pieces.BoxOf(piece), pieces.layout(), shared, /*threads=*/1);
  return CallWithRegion<v1::UploadResponse>(connection, "Upload", request, region, call_context);
}

v1::DownloadRequest DownloadRequestFor(const Resident& tensor, const Pieces& pieces, Range run) {
  const int64_t begin = pieces.BytesOf(run.begin).begin;
  v1::DownloadRequest request;
  request.set_handle(tensor.handle());
  request.set_byte_offset(tensor.view().offset * SizeOf(tensor.dtype()) + begin);
  request.set_byte_count(pieces.BytesOf(run.end - 1).end - begin);
  request.set_chunk_bytes(pieces.BytesOf(0).size());
  return request;
}

absl::Status DownloadShared(const Resident& tensor, const HostArray& array, const Pieces& pieces,
                            const Connection& connection, int64_t piece, RegionPool::Loan& region,
                            const CallContext& call_context) {
  v1::DownloadRequest request = DownloadRequestFor(tensor, pieces, {piece, piece + 1});
  const std::byte* shared = NameRange(region, 0, request.byte_count(), *request.mutable_shared());
  LINALG_RETURN_IF_ERROR(CallWithRegion<v1::DownloadResponse>(connection, "Download", request, region, call_context));
  CopyFromShared(shared, array, pieces.BoxOf(piece), pieces.layout(), /*threads=*/1);
  return absl::OkStatus();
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
    // Without a read under way, gRPC reports a proxy's early refusal only as a reset.
    if (!call.reading()) call.StartRead();
  }
  return call.Finish();
}

absl::Status DownloadRun(const Resident& tensor, const HostArray& array, const Pieces& pieces,
                         const Connection& connection, Range run, const CallContext& call_context) {
  Duplex call(connection, "Download", call_context);
  call.StartWrite(DownloadRequestFor(tensor, pieces, run), {}, /*last=*/true);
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
  resident_options.SetLife(request);
  v1::AllocateResponse reply;
  LINALG_RETURN_IF_ERROR(BeforeWork(WhileOverloaded(
      call_context, [&] { return daemon->Quick().Call("Allocate", call_context, request, reply).status(); })));
  call_context.NoteProgressOn(daemon->Quick().link());
  return Resident(std::make_shared<Lease>(daemon, reply.tensor().handle(), resident_options.temporary),
                  View::Dense(dtype, shape, layout));
}

absl::StatusOr<Resident> Upload(const std::shared_ptr<Daemon>& daemon, const HostArray& array, const Box& box,
                                const ResidentOptions& resident_options, const Budgets& budgets,
                                const CallContext& call_context) {
  const Layout layout = NaturalLayout(array.view);
  LINALG_ASSIGN_OR_RETURN(Resident tensor,
                          Allocate(daemon, array.view.dtype, box.shape, layout, resident_options, call_context));
  LINALG_RETURN_IF_ERROR(Stripe(tensor, array, box, layout, {UploadRun, UploadShared}, budgets, call_context));
  return tensor;
}

absl::Status Download(const Resident& tensor, const HostArray& array, const Box& box, const Budgets& budgets,
                      const CallContext& call_context) {
  const Layout layout = tensor.view().IsDense(Layout::kRowMajor) ? Layout::kRowMajor : Layout::kColumnMajor;
  return Stripe(tensor, array, box, layout, {DownloadRun, DownloadShared}, budgets, call_context);
}

}  // namespace linalgd::internal
