CREATE TABLE `reviews` (
	`user_id` text NOT NULL,
	`project_id` text NOT NULL,
	`worktree` text NOT NULL,
	`version` text NOT NULL,
	FOREIGN KEY (`user_id`) REFERENCES `users`(`id`) ON UPDATE no action ON DELETE no action,
	FOREIGN KEY (`project_id`) REFERENCES `projects`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE UNIQUE INDEX `reviews_own` ON `reviews` (`user_id`,`project_id`,`worktree`);--> statement-breakpoint
CREATE TABLE `tasks` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`created_at` integer NOT NULL,
	`project_id` text NOT NULL,
	`owner_id` text NOT NULL,
	`branch` text NOT NULL,
	`provider` text NOT NULL,
	`state` text NOT NULL,
	`reason` text,
	`state_at` integer NOT NULL,
	`terminal_id` text,
	`plan` text NOT NULL,
	`run` text NOT NULL,
	`brief` text,
	FOREIGN KEY (`project_id`) REFERENCES `projects`(`id`) ON UPDATE no action ON DELETE cascade,
	FOREIGN KEY (`owner_id`) REFERENCES `users`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `tasks_id_unique` ON `tasks` (`id`);--> statement-breakpoint
CREATE INDEX `tasks_state` ON `tasks` (`state`);--> statement-breakpoint
CREATE INDEX `tasks_branch` ON `tasks` (`branch`);--> statement-breakpoint
CREATE INDEX `tasks_terminal` ON `tasks` (`terminal_id`);