ALTER TABLE `audit` ADD `names` text;--> statement-breakpoint
CREATE INDEX `audit_user` ON `audit` (`user_id`);--> statement-breakpoint
ALTER TABLE `credentials` ADD `ended` text;--> statement-breakpoint
CREATE INDEX `projects_name` ON `projects` (`name`);