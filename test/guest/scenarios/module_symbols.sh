# shellcheck shell=dash
# Three modules call kmalloc in one recording. The second comes after the kernel's symbols have been
# read, and the third takes its place.

export TRACERD_SOCKET=/tmp/symbols.socket
tracerd serve 2>service.txt &
service=$!
wait_for grep -q serving service.txt

allocate() {
  fire "$1" kmalloc - 1234
  # An address can be named only while its module is there.
  tracerd snapshot calls -o /dev/null
}

insmod /modules/t_lmk.ko
start calls --name calls kmem/kmalloc --filter 'kmalloc if bytes_req == 1234'
allocate lmk
insmod /modules/t_ion.ko
allocate ion
rmmod t_ion
insmod /modules/t_dma_heap.ko
allocate dma_heap
stop calls
rmmod t_lmk t_dma_heap
kill $service
wait $service
