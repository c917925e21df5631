// Inventories among mounts that hang, cover each other, or are hidden from a service.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class MountsTest : public LiveTest {
 protected:
  // Runs it as the init of a PID namespace, so it sees nobody else's mounts. /run is its own.
  void AsInit(const std::string& script) const {
    Write("init.sh", R"sh(. $PROJECT/test/shell_helpers.sh
      trap 'echo "failed: $BASH_COMMAND" >&2' ERR
      tmpfs_at() { mkdir -p $1; mount -t tmpfs none $1; }
      fill() { head -c $2M /dev/zero >$1; }
      fuse_at() {
        mkdir -p $1; fuse_server $1 $2 >>unanswered &
        wait_for grep -q "^test $1 fuse" /proc/mounts
      }
      # Usage: hold FILE [COMMAND...]
      hold() {
        "${@:2}" sh -c 'exec 3<"$0" && touch held && exec sleep 100' "$1" &
        wait_for test -e held; rm held
      }
      )sh" + script);
    Sh("unshare --pid --kill-child --mount-proc bash -e init.sh");
  }

  // What the last inventory has below /run, with sizes in MiB.
  std::string Listed(const std::string& columns = "name, size >> 20") const {
    return Trace("a").Rows("select " + columns +
                           " from memory_inventory where name glob '/run/*' and ts = (select "
                           "max(ts) from memory_inventory) order by name");
  }

  std::string Notes() const {
    return Trace("a").Rows("select str_value from metadata where name = 'memory_note'");
  }
};

TEST_F(MountsTest, NothingIsAskedOfAHungServerAndWhatIsLeftOutIsNamed) {
  AsInit(R"sh(fuse_at /run/remote 0; tmpfs_at /run/remote/below; fill /run/remote/below/lost 2
    tmpfs_at /run/covered; fill /run/covered/lost 2; fuse_at /run/covered 0
    mkdir /run/layered /run/empty
    mount -t overlay none -o lowerdir=/run/remote/layer:/run/empty /run/layered
    tmpfs_at /run/layered/below
    tmpfs_at /run/healthy; fill /run/healthy/file 3; fuse_at /run/healthy/inner 0
    fill /run/remote/below/open 4; hold /run/remote/below/open; hold /run/remote/a:file
    # Once their mount is detached, these have the names of a DMA-BUF and a memfd.
    fuse_at /run/detached 0; hold /run/detached/dmabuf:; hold '/run/detached/memfd:a (deleted)'
    umount -l /run/detached
    touch hang; start a -c $PROJECT/config/mem.pbtxt; fill /run/healthy/later 5; stop a)sh");
  EXPECT_EQ(Read("unanswered"), "");
  // The census finds files by their pages, wherever they are.
  const bool has_census =
      Trace("a").Rows("select str_value from metadata where name = 'census_source'") == "BPF";
  EXPECT_EQ(Listed(), has_census
                          ? "/run/covered/lost 2; /run/healthy/file 3; /run/healthy/later 5; "
                            "/run/remote/below/lost 2; /run/remote/below/open 4"
                          : "/run/healthy/file 3; /run/healthy/later 5; /run/remote/below/open 4");
  const std::string report = Sh("tracerq report --all a.pftrace | tr -s '\\n ' ' '");
  for (const char* note : {"tmpfs at /run/remote/below: it is below /run/remote (fuse), which",
                           "tmpfs at /run/layered/below: it is below /run/layered (overlay), which",
                           "tmpfs at /run/covered: it is hidden under a later mount"})
    EXPECT_THAT(report, HasSubstr(note));
}

TEST_F(MountsTest, ATmpfsIsListedWhereNoServerHasToBeAsked) {
  AsInit(R"sh(fuse_at /run/cached 3600; tmpfs_at /run/cached/below; fill /run/cached/below/file 2
    fuse_at /run/over 0; tmpfs_at /run/over; fill /run/over/file 3
    touch hang; tracerd memory -t 1ms -o a.pftrace)sh");
  EXPECT_EQ(Read("unanswered"), "");
  EXPECT_EQ(Listed(), "/run/cached/below/file 2; /run/over/file 3");
  EXPECT_THAT(Notes(), Not(ContainsRegex("/run/(cached|over)")));
}

TEST_F(MountsTest, WhatComesIntoViewHasNotGrown) {
  AsInit(R"sh(tmpfs_at /run/a; fill /run/a/old 2; mkdir /run/a/many; fill /run/a/many/0 2
    split -b 256k /run/a/many/0 /run/a/many/; rm /run/a/many/0; tmpfs_at /run/a
    start a memory; umount /run/a; fill /run/new 3; stop a)sh");
  EXPECT_EQ(Listed("name, (size - size_at_start) >> 20"),
            "/run/a/many 0; /run/a/old 0; /run/new 3");
}

TEST_F(MountsTest, AServiceListsWhatItsOwnMountsHideUnderTheAdministratorsNames) {
  // As PrivateTmp and ProtectHome do it, with /run/tmp for /tmp.
  Write("confine", R"sh(mount --bind /run/tmp/private-$1 /run/tmp
    mount --bind -o ro /run/inaccessible /run/user
    exec setpriv --bounding-set=-sys_admin,-checkpoint_restore,-dac_override "${@:2}")sh");
  AsInit(R"sh(tmpfs_at /run/tmp; tmpfs_at /run/user/1000
    mkdir /run/tmp/private-{web,tracerd} /run/inaccessible
    fill /run/tmp/file 2; fill /run/user/1000/file 3; fill /run/user/file 4
    for name in closed deleted open; do fill /run/tmp/private-web/$name 5; done
    for name in deleted open; do hold /run/tmp/$name unshare -m bash -e confine web; done
    rm /run/tmp/private-web/deleted
    unshare -m bash -e confine tracerd tracerd memory --no-bpf -t 1ms -o a.pftrace)sh");
  EXPECT_EQ(Listed("name, size >> 20, holders is not null"),
            "/run/tmp/file 2 0; /run/tmp/private-web/closed 5 0; /run/tmp/private-web/deleted 5 1; "
            "/run/tmp/private-web/open 5 1; /run/user/1000/file 3 0; /run/user/file 4 0");
  EXPECT_THAT(Notes(), Not(ContainsRegex("/run/(tmp|user)|CAP_SYS_ADMIN")));
}

TEST_F(MountsTest, WhatItMayNotSeeIsSaid) {
  AsInit(R"sh(tmpfs_at /run/a; mkdir -m 700 /run/a/closed; chown nobody /run/a/closed
    tmpfs_at /run/deep; mkdir -p /run/deep/$(seq -s / 33)
    without() { setpriv --bounding-set=$1 "${@:2}"; }
    limits=-sys_admin,-checkpoint_restore,-sys_ptrace,-dac_override,-dac_read_search
    without $limits hog mapping 2 & wait_for test -e taken; rm taken
    unshare --ipc setpriv --bounding-set=$limits hog segment 2 & wait_for test -e taken
    without $limits tracerd memory --no-bpf -t 1ms -o a.pftrace)sh");
  for (const char* note : {"/run/a: cannot read a directory: Permission denied",
                           "/run/deep: it has directories more than 32 deep", "may not inspect",
                           "takes BPF or CAP_SYS_ADMIN", "other IPC namespaces"})
    EXPECT_THAT(Notes(), HasSubstr(note));
}

TEST_F(MountsTest, ACrowdOfMountsThatAreLeftOutMakesFewNotes) {
  AsInit(R"sh(for number in {1..30}; do tmpfs_at /run/many/$number; done; tmpfs_at /run/many
    tracerd memory -t 1ms -o a.pftrace)sh");
  EXPECT_EQ(Trace("a").Number("select count(*) from metadata where str_value like '%a tmpfs at%'"),
            20);
  EXPECT_THAT(Notes(), HasSubstr("more mounts"));
}

TEST_F(MountsTest, ACrowdedTmpfsCanBeUnmountedWhileItIsWalked) {
  AsInit(R"sh(tmpfs_at /run/a; mkdir /run/a/crowd; (cd /run/a/crowd; seq 20000 | xargs touch)
    serve; start a --name a memory; probes=$(probes_of $service)
    while tracerd snapshot a -o /dev/null 2>/dev/null; do :; done &
    is_stopped() { ! grep -qs '^State:.[^T]' /proc/$probes/task/*/status; }
    is_walking() { [[ $(readlink /proc/$probes/fd/*) == */crowd* ]]; }
    stop_in_walk() {
      kill -STOP $probes; wait_for is_stopped
      is_walking || { kill -CONT $probes; false; }
    }
    PATIENCE=60 wait_for stop_in_walk
    umount /run/a || echo busy >refusal
    kill -CONT $probes; stop a; stop service)sh");
  EXPECT_EQ(Try("cat refusal").out, "");
}

}  // namespace
}  // namespace tracerd
