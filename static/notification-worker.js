// Opens the terminal that a notification is about. It handles no requests and caches nothing.
addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(clients.openWindow(event.notification.data));
});
