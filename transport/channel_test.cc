#include "transport/channel.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "test/or_throw.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr size_t kMaxDescriptors = 8;

// A channel, and all that it has reported.
struct End {
  End(EventLoop* loop, UniqueFd socket)
      : channel(
            loop, std::move(socket),
            [this](const std::string& message) {
              messages.push_back(message);
              return message != "nonsense";
            },
            [this](const std::string& refusal) { closings.push_back(refusal); }) {}

  std::vector<std::string> messages;
  std::vector<std::string> closings;
  Channel channel;
};

// What goes before a message on the wire.
std::string SizePrefix(uint32_t size) { return {reinterpret_cast<char*>(&size), sizeof(size)}; }

UniqueFd FileHolding(std::string_view text) {
  UniqueFd file(memfd_create("channel-test", MFD_CLOEXEC));
  EXPECT_EQ(write(file.get(), text.data(), text.size()), text.size());
  return file;
}

std::string TextOf(const UniqueFd& file) {
  char text[64];
  const ssize_t size = pread(file.get(), text, sizeof(text), 0);
  return size < 0 ? "unreadable" : std::string(text, size);
}

class ChannelTest : public testing::Test {
 protected:
  ChannelTest() {
    SocketPair sockets = OrThrow(MakeSocketPair());
    near_ = std::make_unique<End>(&loop_, std::move(sockets.near));
    far_socket_ = std::move(sockets.far);
  }

  // Until this is called, the far socket is bare, and nothing reads it.
  void OpenFarEnd() { far_ = std::make_unique<End>(&loop_, std::move(far_socket_)); }

  void SendRawBytes(std::string_view bytes) {
    ASSERT_EQ(write(far_socket_.get(), bytes.data(), bytes.size()), bytes.size());
  }

  // Turns the loop often enough to carry several of the largest messages, in reads of 8 KiB.
  void Settle() {
    constexpr int kTurns = 2000;
    for (int turn = 0; turn < kTurns; ++turn) {
      loop_.Post([this] { loop_.Quit(); });
      loop_.Run();
    }
  }

  EventLoop loop_;
  UniqueFd far_socket_;
  std::unique_ptr<End> near_;
  std::unique_ptr<End> far_;
};

TEST_F(ChannelTest, MessagesKeepTheirOrderAndBoundsInBothDirections) {
  OpenFarEnd();
  const std::string with_nul("a\0b", 3);
  near_->channel.Send("one");
  near_->channel.Send("");
  near_->channel.Send(with_nul);
  far_->channel.Send("back");
  Settle();
  EXPECT_THAT(far_->messages, ElementsAre("one", "", with_nul));
  EXPECT_THAT(near_->messages, ElementsAre("back"));
  EXPECT_THAT(near_->closings, IsEmpty());
}

TEST_F(ChannelTest, AMessageThatComesByteByByteWaitsForItsLast) {
  for (const char byte : SizePrefix(5) + "split") {
    EXPECT_THAT(near_->messages, IsEmpty());
    SendRawBytes({&byte, 1});
    Settle();
  }
  EXPECT_THAT(near_->messages, ElementsAre("split"));
}

TEST_F(ChannelTest, TheLargestMessageWaitsInTheBacklogAndArrivesWhole) {
  std::string largest;
  for (int i = 0; largest.size() < Channel::kMaxMessageSize; ++i) largest += std::to_string(i);
  largest.resize(Channel::kMaxMessageSize);
  near_->channel.Send(largest);
  near_->channel.Send("after");
  EXPECT_TRUE(near_->channel.has_backlog());

  OpenFarEnd();
  Settle();
  EXPECT_FALSE(near_->channel.has_backlog());
  ASSERT_EQ(far_->messages.size(), 2);
  EXPECT_TRUE(far_->messages[0] == largest);
  EXPECT_EQ(far_->messages[1], "after");
}

TEST_F(ChannelTest, AnOversizedMessageIsRefusedByItsSizeAlone) {
  SendRawBytes(SizePrefix(Channel::kMaxMessageSize + 1));
  Settle();
  EXPECT_THAT(near_->closings, ElementsAre(HasSubstr("1048577 bytes is over the limit")));
}

TEST_F(ChannelTest, NonsenseEndsTheReadingButCanBeAnswered) {
  OpenFarEnd();
  far_->channel.Send("nonsense");
  far_->channel.Send("in the same read");
  Settle();
  far_->channel.Send("in a later read");
  near_->channel.Send("refused");
  Settle();
  EXPECT_THAT(near_->messages, ElementsAre("nonsense"));
  EXPECT_THAT(near_->closings, ElementsAre(HasSubstr("no control message")));
  EXPECT_THAT(far_->messages, ElementsAre("refused"));
}

TEST_F(ChannelTest, APeerThatGoesIsReportedOnceAfterItsWholeMessages) {
  SendRawBytes(SizePrefix(5) + "whole" + SizePrefix(100) + "cut off");
  far_socket_.Reset();
  // This must neither raise SIGPIPE nor lose what has come already.
  near_->channel.Send("too late");
  Settle();
  EXPECT_FALSE(near_->channel.has_backlog());
  EXPECT_THAT(near_->messages, ElementsAre("whole"));
  EXPECT_THAT(near_->closings, ElementsAre(""));
}

TEST_F(ChannelTest, APeerThatReadsNothingIsCutOffPastTheBacklogLimit) {
  const std::string largest(Channel::kMaxMessageSize, 'x');
  for (int i = 0; i < 4; ++i) near_->channel.Send(largest);
  Settle();
  EXPECT_THAT(near_->closings, IsEmpty());
  for (int i = 0; i < 4; ++i) near_->channel.Send(largest);
  Settle();
  EXPECT_THAT(near_->closings, ElementsAre(""));
}

TEST_F(ChannelTest, WhatThePeerHasReadDoesNotCountAgainstTheLimit) {
  OpenFarEnd();
  for (int i = 0; i < 8; ++i) {
    near_->channel.Send(std::string(Channel::kMaxMessageSize, 'x'));
    Settle();
  }
  EXPECT_EQ(far_->messages.size(), 8);
}

TEST_F(ChannelTest, DescriptorsArriveInOrderAndAreClosedOnExec) {
  OpenFarEnd();
  near_->channel.Send("two", {FileHolding("a").get(), FileHolding("b").get()});
  near_->channel.Send("one", {FileHolding("c").get()});
  Settle();
  for (const char* text : {"a", "b", "c"}) {
    const UniqueFd file = far_->channel.TakeDescriptor();
    EXPECT_EQ(TextOf(file), text);
    EXPECT_EQ(fcntl(file.get(), F_GETFD), FD_CLOEXEC);
  }
  EXPECT_FALSE(far_->channel.TakeDescriptor().valid());
}

TEST_F(ChannelTest, ADescriptorInTheBacklogOutlivesTheOriginalAndIsSentOnce) {
  const std::string needs_many_writes(Channel::kMaxMessageSize, 'x');
  near_->channel.Send(needs_many_writes);
  near_->channel.Send(needs_many_writes, {FileHolding("kept").get()});
  OpenFarEnd();
  Settle();
  EXPECT_EQ(TextOf(far_->channel.TakeDescriptor()), "kept");
  EXPECT_FALSE(far_->channel.TakeDescriptor().valid());
}

TEST_F(ChannelTest, DescriptorsThatNothingTakesCannotPileUp) {
  OpenFarEnd();
  const UniqueFd file = FileHolding("");
  near_->channel.Send("the most", std::vector(kMaxDescriptors, file.get()));
  Settle();
  EXPECT_THAT(far_->closings, IsEmpty());
  near_->channel.Send("one more", {file.get()});
  Settle();
  EXPECT_THAT(far_->closings, ElementsAre(HasSubstr("descriptors came")));
}

TEST_F(ChannelTest, TooManyDescriptorsForOneMessageCutTheConnection) {
  OpenFarEnd();
  const UniqueFd file = FileHolding("");
  near_->channel.Send("too many", std::vector(kMaxDescriptors + 1, file.get()));
  Settle();
  EXPECT_THAT(far_->messages, IsEmpty());
  EXPECT_THAT(near_->closings, ElementsAre(""));
}

}  // namespace
}  // namespace tracerd
