#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/core/tensor.h"

namespace runtime {

// Runs work in the order given: at once, or if it is async on a thread of its own.
class Executor {
 public:
  using Work = std::function<std::vector<Tensor>()>;
  using Results = std::shared_future<std::vector<Tensor>>;

  explicit Executor(bool is_async);
  ~Executor();  // finishes what is queued

  static Results Ready(std::vector<Tensor> tensors);

  // If it is async, an error comes out of the results, and of all later ones until Wait.
  Results Submit(Work work);

  // Throws the first error since the last call.
  void Wait();

 private:
  struct Task {
    Work work;
    std::promise<std::vector<Tensor>> results;
  };

  void Serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> queue_;  // the first stays in it while it runs
  std::exception_ptr error_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace runtime
