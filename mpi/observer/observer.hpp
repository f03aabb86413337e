#pragma once

// Between the parts of the observer library.
#pragma GCC visibility push(hidden)
namespace sr::observer {

constexpr int kMpiError = 16;

/// The definition that the code at `caller` would have reached without this library; null if there is none.
void* find_mpi_function(const char* name, const void* caller);

/// Starts to note blocking calls. Returns a descriptor of the CallTable, or -1.
int open_call_table();

/// Marks this thread as blocked while the object lives.
class BlockingCall {
 public:
  BlockingCall(const char* name, const void* caller);
  BlockingCall(const BlockingCall&) = delete;
  BlockingCall& operator=(const BlockingCall&) = delete;
  ~BlockingCall();

 private:
  bool is_outermost_ = false;
};

/// Tells the runner that the launcher may have more to look after than the ranks.
void report_other_processes();

}  // namespace sr::observer
#pragma GCC visibility pop
